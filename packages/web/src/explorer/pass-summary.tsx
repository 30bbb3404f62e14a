/** What a pass did, in numbers. */

import { opChanges } from "@passmill/triage/condensed";
import { duration } from "@passmill/triage/words";
import type { PassStats } from "@passmill/worker";
import type { ReactNode } from "react";
import { OpChips } from "../diff/op-chips.tsx";
import { Transition } from "../ui/marks.tsx";

export function PassSummary({ pass, children }: { pass: PassStats; children: ReactNode }) {
  const counters = new Map<string, number>();
  for (const row of pass.functions) {
    for (const [name, count] of Object.entries(row.counters)) counters.set(name, (counters.get(name) ?? 0) + count);
  }
  return (
    <header className="pass-summary">
      <div className="inline">
        <div className="about">
          <h2 className="clip" title={pass.text} aria-live="polite">
            <span className="muted">{pass.index}</span> {pass.name}
            <span className="muted options">{pass.text.replace(pass.name, "")}</span>
          </h2>
          <span>{duration(pass.milliseconds)}</span>
          <span>
            <Transition before={pass.opsBefore.toLocaleString()} after={pass.opsAfter.toLocaleString()} /> ops
          </span>
          {[...counters].map(([name, count]) => (
            <span key={name}>
              {name} {count.toLocaleString()}
            </span>
          ))}
        </div>
        <span className="spacer" />
        {children}
      </div>
      <OpChips changes={opChanges(pass.functions)} />
    </header>
  );
}
