/** A batch's report, as the server computed it. */

import type { Report } from "@passmill/triage/answers";
import { counted, duration, STAGE_TITLES } from "@passmill/triage/words";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { places } from "../places.ts";
import { Bar, Card, Stat, Stats } from "../ui/layout.tsx";
import { ModelLink } from "../ui/marks.tsx";
import { Blockers } from "./blockers.tsx";

const percent = (part: number, whole: number): string => `${Math.floor((100 * part) / whole)}%`;

export function BatchOverview({ report }: { report: Report }) {
  const { run, counts, cache, funnel, causes, plan, slowestModels, slowestPasses } = report;
  const others = (["fault", "cancelled", "pending"] as const).flatMap((outcome) =>
    counts[outcome] ? `${counts[outcome].toLocaleString()} ${outcome}` : [],
  );
  return (
    <>
      <Stats>
        <Stat
          title="Compiled"
          value={counts.compiled}
          note={`${percent(counts.compiled, counts.total)} of ${counts.total.toLocaleString()}`}
        />
        <Stat
          title="Failed"
          value={counts.failed}
          tone={counts.failed ? "bad" : undefined}
          note={others.length ? `and ${others.join(", ")}` : `with ${counted(report.blockers.length, "blocker")}`}
        />
        <Stat title="Compile time" value={duration(report.milliseconds)} note="over all uncached models" />
        <Stat
          title="Cache hits"
          value={cache.lookups ? percent(cache.hits, cache.lookups) : "–"}
          note={
            cache.lookups
              ? `${cache.hits.toLocaleString()} of ${cache.lookups.toLocaleString()}`
              : "no model looked in the cache"
          }
        />
      </Stats>
      <div className="columns">
        <Card title="Funnel" hint="Models that passed each stage">
          <ol className="ranking funnel">
            {funnel.map(({ stage, models }, i) => {
              // The rest of the step down is models that have no verdict.
              const last = funnel[i - 1]?.stage;
              const lost = report.models.filter((model) => model.outcome === "failed" && model.stage === last).length;
              return (
                <li key={stage}>
                  <span>{STAGE_TITLES[stage]}</span>
                  <Bar share={models / counts.total} tone={i === funnel.length - 1 ? "good" : "accent"} />
                  <span className="numeric">{models.toLocaleString()}</span>
                  <span className="numeric">
                    {lost > 0 && (
                      <Link
                        to={places.models(run.id, { stage: last, outcome: "failed" })}
                        title="The models that failed at this stage"
                      >
                        −{lost.toLocaleString()}
                      </Link>
                    )}
                  </span>
                </li>
              );
            })}
          </ol>
        </Card>
        <Ranking
          title="Failures by cause"
          hint="A model may have several"
          none="No model has failed."
          tone="bad"
          entries={causes.map(({ code, models }) => ({
            key: code,
            name: (
              <Link to={places.models(run.id, { cause: code })} className="id">
                {code}
              </Link>
            ),
            amount: models.length,
          }))}
          spell={(count) => count.toLocaleString()}
        />
      </div>
      {report.blockers.length > 0 && (
        <div className="columns uneven">
          <Blockers report={report} />
          <Ranking
            title="Order of fixes"
            hint="Models unblocked so far"
            none="Each failed model stopped before all of its ops were tried."
            tone="good"
            entries={plan.map(({ blocker, unblocked }) => ({
              key: blocker,
              name: (
                <Link to={places.models(run.id, { blocker })} className="id" title={blocker}>
                  {blocker}
                </Link>
              ),
              amount: unblocked,
            }))}
            spell={(count) => count.toLocaleString()}
          />
        </div>
      )}
      <div className="columns">
        <Ranking
          title="Slowest models"
          none="No model has been compiled afresh."
          entries={slowestModels.map(({ job, name, milliseconds }) => ({
            key: job,
            name: <ModelLink to={places.job(job)} name={name} />,
            amount: milliseconds,
          }))}
          spell={duration}
        />
        <Ranking
          title="Slowest passes"
          hint="Summed over the models"
          none="No pass has run."
          entries={slowestPasses.map(({ name, milliseconds, slowestModel, slowestMilliseconds }) => ({
            key: name,
            name: <span title={`${name}: slowest on ${slowestModel}, ${duration(slowestMilliseconds)}`}>{name}</span>,
            amount: milliseconds,
          }))}
          spell={duration}
        />
      </div>
    </>
  );
}

interface RankingProps {
  readonly title: string;
  readonly hint?: string;
  readonly none: string;
  readonly tone?: string;

  readonly entries: readonly { readonly key: string; readonly name: ReactNode; readonly amount: number }[];
  readonly spell: (amount: number) => string;
}

function Ranking({ title, hint, none, tone, entries, spell }: RankingProps) {
  const largest = Math.max(...entries.map(({ amount }) => amount));
  return (
    <Card title={title} hint={entries.length > 0 && hint}>
      {entries.length === 0 && <p className="muted">{none}</p>}
      <ol className="ranking">
        {entries.map(({ key, name, amount }) => (
          <li key={key}>
            <span className="clip">{name}</span>
            <Bar share={amount / largest} tone={tone} />
            <span className="numeric">{spell(amount)}</span>
          </li>
        ))}
      </ol>
    </Card>
  );
}
