import type { BatchCounts } from "@passmill/store";

const PARTS = [
  ["succeeded", "good"],
  ["failed", "bad"],
  ["cancelled", "muted"],
  ["running", "accent"],
] as const;

export const finishedOf = ({ total, queued, running }: BatchCounts): number => total - queued - running;

export function Progress({ counts }: { counts: BatchCounts }) {
  const text = PARTS.flatMap(([status]) => (counts[status] ? `${counts[status]} ${status}` : [])).join(", ");
  return (
    <span
      className="bar"
      role="progressbar"
      aria-label="Finished jobs"
      aria-valuemax={counts.total}
      aria-valuenow={finishedOf(counts)}
      title={text}
    >
      {PARTS.map(
        ([status, tone]) =>
          counts[status] > 0 && (
            <span
              key={status}
              className={`tone-${tone}`}
              style={{ width: `${(100 * counts[status]) / counts.total}%` }}
            />
          ),
      )}
    </span>
  );
}
