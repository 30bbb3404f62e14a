/** The first pass at which two jobs differ. */

import type { Difference, PassPlace } from "@passmill/triage/answers";
import type { Job } from "@passmill/worker";
import { useQuery } from "@tanstack/react-query";
import { Equal } from "lucide-react";
import { useMemo } from "react";
import { Link, useParams } from "react-router";
import { CodePanel, DIFF_VIEWS, defaultView } from "../diff/code-panel.tsx";
import { OpChips } from "../diff/op-chips.tsx";
import { diffRows } from "../diff/rows.ts";
import { places, useViewQuery } from "../places.ts";
import { FINAL, useJob } from "../queries.ts";
import { useSession } from "../session.ts";
import { Segmented } from "../ui/controls.tsx";
import { PageHeader } from "../ui/layout.tsx";
import { Status } from "../ui/marks.tsx";
import { Answer, Empty } from "../ui/states.tsx";

export function DifferencePage() {
  const { client } = useSession();
  const { id = "", other = "" } = useParams();
  const [{ data: before }, { data: after }] = [useJob(id), useJob(other)];
  const query = useQuery({
    ...FINAL,
    queryKey: ["difference", id, other],
    queryFn: () => client.compareJobs(id, other),
  });
  const trail = before?.batch && after?.batch && <Link to={places.comparison(before.batch, after.batch)}>Compare</Link>;
  return (
    <div className="sheet full">
      <PageHeader
        title={[...new Set([before?.name, after?.name])].filter(Boolean).join(" and ") || "Two jobs"}
        trail={trail}
      >
        {before && <JobLink title="Before" job={before} pass={query.data?.before} />}
        {after && <JobLink title="After" job={after} pass={query.data?.after} />}
      </PageHeader>
      <Answer query={query}>{(difference) => <DifferenceView key={id + other} difference={difference} />}</Answer>
    </div>
  );
}

function JobLink({ title, job, pass }: { title: string; job: Job; pass?: PassPlace }) {
  return (
    <Link
      className="button"
      to={pass && job.status === "succeeded" ? places.pass(job.id, pass.index) : places.job(job.id)}
    >
      {title} <Status status={job.status} />
    </Link>
  );
}

function DifferenceView({ difference: { summary, diff, ops } }: { difference: Difference }) {
  const [{ view = defaultView() }, setQuery] = useViewQuery();
  const rows = useMemo(() => diffRows(diff), [diff]);
  return (
    <div className="explorer alone">
      <div className="pass">
        <header className="pass-summary">
          <h2 className="sentence">{summary}</h2>
          {ops.length > 0 && (
            <>
              <p className="muted">How the op counts differ at the end or, if a job failed, at that pass:</p>
              <OpChips changes={ops.map(({ op, before, after }) => [op, after - before])} />
            </>
          )}
        </header>
        <CodePanel
          identity=""
          rows={rows}
          text={diff}
          isSplit={view !== "unified"}
          controls={
            <Segmented<string> label="View" choices={DIFF_VIEWS} value={view} onChange={(view) => setQuery({ view })} />
          }
          fallback={<Empty icon={Equal} title="There is no difference in the IR to show" />}
        />
      </div>
    </div>
  );
}
