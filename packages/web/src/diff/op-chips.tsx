import { useViewQuery } from "../places.ts";

/** The ops that came and went. Each searches the IR for its op. */
export function OpChips({ changes }: { changes: readonly (readonly [op: string, change: number])[] }) {
  const [{ q }, setQuery] = useViewQuery();
  return (
    <div className="op-chips">
      {changes.length === 0 && <span className="muted">No op was added or removed.</span>}
      {changes.map(([op, change]) => (
        <button
          key={op}
          type="button"
          className="tag"
          aria-pressed={q === op}
          onClick={() => setQuery({ q: q === op ? undefined : op, line: undefined })}
        >
          <span className={change > 0 ? "tone-good" : "tone-bad"}>
            {change > 0 ? "+" : "−"}
            {Math.abs(change).toLocaleString()}
          </span>{" "}
          {op}
        </button>
      ))}
    </div>
  );
}
