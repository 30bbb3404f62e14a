import { bytes, counted, duration } from "@passmill/triage/words";
import type { Job, PassStats } from "@passmill/worker";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { places } from "../places.ts";
import { Card, Stat, Stats } from "../ui/layout.tsx";
import { Transition, When } from "../ui/marks.tsx";
import { Answer } from "../ui/states.tsx";
import { Diagnostics } from "./diagnostics.tsx";
import { DialectChart } from "./dialect-chart.tsx";
import { Timeline } from "./timeline.tsx";

export function JobOverview({ job, passes }: { job: Job; passes: UseQueryResult<readonly PassStats[]> }) {
  const { compilation, diagnostics } = job;
  return (
    <>
      {diagnostics.length > 0 && <Diagnostics job={job} failed={passes.data?.find(({ failed }) => failed)} />}
      <Answer query={passes}>
        {(all) =>
          compilation &&
          all.length > 0 && (
            <>
              <Stats>
                <Stat
                  title="Compile time"
                  value={duration(compilation.milliseconds)}
                  note={job.cachedFrom ? "when it was first compiled" : `on ${counted(compilation.threads, "thread")}`}
                />
                <Stat
                  title="Queued"
                  value={duration(compilation.queuedMilliseconds)}
                  note={job.cachedFrom ? "found in the cache" : "until a thread took it"}
                />
                <Stat
                  title="Ops"
                  value={
                    <Transition
                      before={compilation.opsBefore.toLocaleString()}
                      after={compilation.opsAfter.toLocaleString()}
                    />
                  }
                  note="as read, and at the end"
                />
                <Stat
                  title="Passes"
                  value={all.length}
                  note={`${all.filter(({ changed }) => changed).length} changed the IR`}
                />
              </Stats>
              <Timeline job={job.id} passes={all} />
              <DialectChart job={job.id} passes={all} />
            </>
          )
        }
      </Answer>
      <Facts job={job} />
    </>
  );
}

function Facts({ job }: { job: Job }) {
  const { id, label, input, options, batch, cachedFrom, compilation } = job;
  const facts: [string, ReactNode][] = [
    ["Job", <code key="id">{id}</code>],
    ["Input", `${label} (${bytes(input.size)})`],
    ["Digest", input.digest && <code>{input.digest}</code>],
    [
      "Options",
      <code key="options">
        {Object.entries(options)
          .map((option) => option.join("="))
          .join("  ")}
      </code>,
    ],
    ["Compiler", compilation && <code>{compilation.compiler}</code>],
    ["Created", <When key="time" time={job.createdAt} />],
    [
      "Batch",
      batch && (
        <Link to={places.batch(batch)} className="id">
          {batch}
        </Link>
      ),
    ],
    [
      "Cached from",
      cachedFrom && (
        <Link to={places.job(cachedFrom)} className="id">
          {cachedFrom}
        </Link>
      ),
    ],
  ];
  return (
    <Card title="Details">
      <dl className="facts">
        {facts.map(
          ([title, fact]) =>
            fact && (
              <div key={title}>
                <dt>{title}</dt>
                <dd>{fact}</dd>
              </div>
            ),
        )}
      </dl>
    </Card>
  );
}
