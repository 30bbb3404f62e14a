/** Each thread's passes, end to end. A pass's time includes its waits for the other threads. */

import { duration } from "@passmill/triage/words";
import type { PassStats } from "@passmill/worker";
import { Link } from "react-router";
import { getNiceTickValues } from "recharts";
import { places } from "../places.ts";

import { Card } from "../ui/layout.tsx";

const NAMED = 5;
const TICKS = 6;

export function Timeline({ job, passes }: { job: string; passes: readonly PassStats[] }) {
  const threads = [...passes[0].threadMilliseconds.keys()];
  const total = Math.max(
    ...threads.map((thread) => passes.reduce((sum, pass) => sum + pass.threadMilliseconds[thread], 0)),
  );
  // A label at the very end would stick out.
  const ticks = getNiceTickValues([0, total], TICKS, true, "snap125").filter((tick) => tick < 0.95 * total);
  const slowest = passes.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, NAMED);
  const toneOf = (pass: PassStats): string => (pass.failed ? "failed" : slowest.includes(pass) ? "slow" : "");
  return (
    <Card title="Passes by thread" hint="Choose a pass to see what it changed">
      <div className="timeline">
        {threads.map((thread) => (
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
                    className={toneOf(pass)}
                    style={{ width: `${(100 * own) / total}%` }}
                  >
                    <span>{pass.name}</span>
                  </Link>
                );
              })}
            </div>
          </div>
        ))}
        <div className="lane">
          <span />
          <div className="ticks muted">
            {ticks.map((tick) => (
              <span key={tick} style={{ left: `${(100 * tick) / total}%` }}>
                {tick ? duration(tick) : 0}
              </span>
            ))}
          </div>
        </div>
      </div>
      <ul className="legend">
        <li className="muted">Slowest</li>
        {slowest.map((pass) => (
          <li key={pass.index}>
            <Link to={places.pass(job, pass.index)}>{pass.name}</Link>{" "}
            <span className="muted">{duration(pass.milliseconds)}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
