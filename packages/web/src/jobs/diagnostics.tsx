import type { Diagnostic } from "@passmill/ir/diagnostics";
import { byCause } from "@passmill/triage/condensed";
import type { Job, PassStats } from "@passmill/worker";
import { CircleX, Info, Lightbulb, type LucideIcon, TriangleAlert } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "react-router";
import { places } from "../places.ts";
import { CompileAgain } from "../submit/compile-again.tsx";
import { ShowMore } from "../ui/controls.tsx";
import { Card } from "../ui/layout.tsx";
import { FaultTag, Prose } from "../ui/marks.tsx";

const LOOKS: Record<Diagnostic["severity"], readonly [LucideIcon, tone: string]> = {
  error: [CircleX, "bad"],
  warning: [TriangleAlert, "warn"],
  remark: [Info, "accent"],
  note: [Info, "accent"],
};
const CAUSES_SHOWN = 8;
const PLACES_SHOWN = 4;

function placeOf({ node, location }: Diagnostic): string | undefined {
  return node ?? (location.kind === "file" ? `${location.file}:${location.line}:${location.column}` : undefined);
}

export function Diagnostics({ job, failed }: { job: Job; failed?: PassStats }) {
  const groups = useMemo(() => byCause(job.diagnostics), [job]);
  const [showsAll, setShowsAll] = useState(false);
  // A note may give the flags that get round every error, and must not be hidden behind them.
  const shown = groups.filter(([{ severity }], i) => showsAll || i < CAUSES_SHOWN || severity === "note");
  const hint = failed && (
    <>
      Stopped at pass {failed.index}, <Link to={places.pass(job.id, failed.index)}>{failed.name}</Link>
    </>
  );
  return (
    <Card title="Diagnostics" hint={hint}>
      <ul className="divided">
        {shown.map((group) => (
          <Cause key={groups.indexOf(group)} job={job} group={group} failed={failed} />
        ))}
      </ul>
      <ShowMore hidden={groups.length - shown.length} onClick={() => setShowsAll(true)} />
    </Card>
  );
}

function Cause({ job, group, failed }: { job: Job; group: readonly Diagnostic[]; failed?: PassStats }) {
  const { severity, code, fault, message, remedy, excerpt, op, flags } = group[0];
  const [Icon, tone] = LOOKS[severity];
  const [showsAll, setShowsAll] = useState(false);
  const where = [...new Set(group.flatMap((diagnostic) => placeOf(diagnostic) ?? []))];
  return (
    <li className="diagnostic">
      <Icon size={17} className={`tone-${tone}`} role="img" aria-hidden={false} aria-label={severity} />
      <div>
        <div className="inline wrapping">
          <strong>
            <code>{code}</code>
          </strong>
          {fault && <FaultTag fault={fault} />}
          {group.length > 1 && <span className="muted">{group.length.toLocaleString()} times</span>}
          <span className="spacer" />
          {failed && op && <Link to={places.pass(job.id, failed.index, { q: op })}>Show in the IR</Link>}
        </div>
        <p>
          <Prose text={message} />
        </p>
        {excerpt && (
          <pre>
            {excerpt.text}
            <span className="tone-bad">{`\n${" ".repeat(excerpt.caret)}^`}</span>
          </pre>
        )}
        {where.length > 0 && (
          <div className="inline wrapping">
            <span className="muted">At</span>
            {where.slice(0, showsAll ? undefined : PLACES_SHOWN).map((place) => (
              <code key={place} className="tag place">
                {place}
              </code>
            ))}
            <ShowMore hidden={showsAll ? 0 : where.length - PLACES_SHOWN} onClick={() => setShowsAll(true)} />
          </div>
        )}
        {remedy && (
          <div className="remedy">
            <Lightbulb size={15} role="img" aria-hidden={false} aria-label="Remedy" />
            <p>
              <Prose text={remedy} />
            </p>
            {flags && <CompileAgain job={job} flags={flags} />}
          </div>
        )}
      </div>
    </li>
  );
}
