import type { Report } from "@passmill/triage/answers";
import { useState } from "react";
import { Link } from "react-router";
import { places } from "../places.ts";
import { ShowMore } from "../ui/controls.tsx";
import { Card } from "../ui/layout.tsx";
import { FaultTag, ModelLink, Prose } from "../ui/marks.tsx";

const SHOWN = 8;

export function Blockers({ report: { run, blockers } }: { report: Report }) {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? blockers : blockers.slice(0, SHOWN);
  return (
    <Card title="Blockers" hint="Ranked by how many models each fix would fully unblock">
      <table className="table blockers">
        <thead>
          <tr>
            <th>Blocker</th>
            <th className="numeric" title="Models that have no other blocker">
              Unblocks
            </th>
            <th
              className="numeric wide-only"
              title="Models that have no other known blocker, but stopped before every op was tried"
            >
              May unblock
            </th>
            <th className="numeric" title="All the models that have it">
              Models
            </th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ key, fault, unblocks, mayUnblock, models, example }) => (
            <tr key={key}>
              <td>
                <div className="inline wrapping">
                  <Link to={places.models(run.id, { blocker: key })} className="id">
                    {key}
                  </Link>
                  <FaultTag fault={fault} />
                </div>
                <p className="muted clip" title={example.message}>
                  <ModelLink to={places.job(example.job)} name={example.model} />: <Prose text={example.message} />
                </p>
              </td>
              <td className="numeric">
                <strong className={unblocks ? "" : "muted"}>{unblocks.toLocaleString()}</strong>
              </td>
              <td className={`numeric wide-only ${mayUnblock ? "" : "muted"}`}>{mayUnblock.toLocaleString()}</td>
              <td className="numeric">{models.toLocaleString()}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <ShowMore hidden={blockers.length - shown.length} onClick={() => setShowsAll(true)} />
    </Card>
  );
}
