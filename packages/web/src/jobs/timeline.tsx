/** The passes end to end, in a lane for each thread. Each has the room of its slowest thread. */

import { duration } from "@passmill/triage/words";
import type { PassStats } from "@passmill/worker";
import { Link } from "react-router";
import { places } from "../places.ts";
import { seriesColour } from "../ui/chart-look.ts";
import { Card } from "../ui/layout.tsx";

const NAMED = 6;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

export function Timeline({ job, passes }: { job: string; passes: readonly PassStats[] }) {
  const total = passes.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
  const slowest = passes.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, NAMED);
  const colourOf = (pass: PassStats): string =>
    pass.failed ? "var(--bad)" : slowest.includes(pass) ? seriesColour(slowest.indexOf(pass)) : "var(--series-rest)";
  return (
    <Card title="Passes by thread" hint="Choose a pass to see what it changed">
      <div className="timeline">
        {[...passes[0].threadMilliseconds.keys()].map((thread) => (
          <div key={thread} className="lane">
            <span className="muted">Thread {thread}</span>
            <div className="track">
              {passes.map((pass) => {
                const own = pass.threadMilliseconds[thread];
                const title = `${pass.index} ${pass.name}: ${duration(own)}`;
                return (
                  <Link
                    key={pass.index}
                    to={places.pass(job, pass.index)}
                    title={title}
                    aria-label={title}
                    tabIndex={-1}
                    style={{ width: `${(100 * pass.milliseconds) / total}%` }}
                  >
                    <span style={{ width: `${(100 * own) / pass.milliseconds}%`, background: colourOf(pass) }}>
                      {slowest.includes(pass) && <span>{pass.name}</span>}
                    </span>
                  </Link>
                );
              })}
            </div>
          </div>
        ))}
        <div className="lane">
          <span />
          <div className="ticks muted">
            {TICKS.map((share) => (
              <span key={share}>{share ? duration(share * total) : 0}</span>
            ))}
          </div>
        </div>
      </div>
      <ul className="legend">
        {slowest.map((pass) => (
          <li key={pass.index} style={{ "--swatch": colourOf(pass) }}>
            <Link to={places.pass(job, pass.index)}>{pass.name}</Link>{" "}
            <span className="muted">{duration(pass.milliseconds)}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
