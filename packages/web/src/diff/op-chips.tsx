import { signed } from "@passmill/triage/words";
import { useState } from "react";
import { useViewQuery } from "../places.ts";

/** About as many as fit on one line. */
const FEW = 5;

/** The ops that came and went. Each searches the IR for its op. */
export function OpChips({ changes }: { changes: readonly (readonly [op: string, change: number])[] }) {
  const [{ q }, setQuery] = useViewQuery();
  const [showsAll, setShowsAll] = useState(false);
  return (
    <div className="op-chips">
      {changes.length === 0 && <span className="muted">No op was added or removed</span>}
      {changes.slice(0, showsAll ? undefined : FEW).map(([op, change]) => (
        <button
          key={op}
          type="button"
          className="tag"
          aria-pressed={q === op}
          onClick={() => setQuery({ q: q === op ? undefined : op, line: undefined })}
        >
          <span className={change > 0 ? "tone-good" : "tone-bad"}>{signed(change)}</span> {op}
        </button>
      ))}
      {changes.length > FEW && (
        <button type="button" className="link" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Fewer" : `${changes.length - FEW} more`}
        </button>
      )}
    </div>
  );
}
