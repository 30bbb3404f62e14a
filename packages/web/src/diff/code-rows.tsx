/** How one row of a diff or a listing is drawn. */

import { counted } from "@passmill/triage/words";
import { UnfoldVertical } from "lucide-react";
import { memo } from "react";
import { piecesOf } from "./highlight.ts";
import { type GapRow, type LineRow, type Side, sidesOf, type UnitRow } from "./rows.ts";
import { breaksOf, hangOf } from "./wrap.ts";

/** Names a line in a URL: `b12@main` is line 12 of `@main` after the change, and `a12@main` before it. */
export function lineKey(row: LineRow, side: Side): string | undefined {
  const line = row[side];
  return line && `${side === "before" ? "a" : "b"}${line.number}${row.unit}`;
}

export function UnitHeading({ row: { unit, note, added, removed } }: { row: UnitRow }) {
  return (
    <div className="unit">
      <strong className="clip">{unit}</strong>
      {note && <span className="tag clip">{note}</span>}
      {added > 0 && <span className="tone-good">+{added.toLocaleString()}</span>}
      {removed > 0 && <span className="tone-bad">−{removed.toLocaleString()}</span>}
    </div>
  );
}

export function Gap({ row, onOpen }: { row: GapRow; onOpen?: (gap: GapRow) => void }) {
  return (
    <button type="button" className="gap" disabled={!onOpen} onClick={() => onOpen?.(row)}>
      <UnfoldVertical size={13} /> {row.count ? counted(row.count, "unchanged line") : "The rest is unchanged"}
    </button>
  );
}

interface LinesProps {
  readonly row: LineRow;
  readonly search?: RegExp;
  /** Infinite if lines are not wrapped. */
  readonly columns: number;
}

export const Lines = memo(({ row, search, columns }: LinesProps) =>
  sidesOf(row).map((side) => {
    const [line, isOld, isChanged] = [row[side], side === "before", row.kind === "changed"];
    if (!line) return <div key={side} className="line absent" />;
    const counterpart = isChanged ? row[isOld ? "after" : "before"]?.text : undefined;
    const breaks = breaksOf(line.text, columns);
    const [isBreak, hang] = [new Set(breaks), " ".repeat(hangOf(line.text, columns))];
    return (
      <div key={side} className={`line ${isChanged ? (isOld ? "removed" : "added") : ""}`} data-side={side}>
        <span className="gutter" data-line={lineKey(row, side)} data-number={line.number} title="Link to this line" />
        <span className="text">
          <code>
            {piecesOf(line.text, { counterpart, isOld, search, breaks }).flatMap(({ start, text, classes }) => [
              isBreak.has(start) && <span key={-start} data-hang={hang} />,
              classes ? (
                <span key={start} className={classes}>
                  {text}
                </span>
              ) : (
                text
              ),
            ])}
          </code>
        </span>
      </div>
    );
  }),
);
