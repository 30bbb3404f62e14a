/** A diff or a listing with its search and switches, all of which are in the URL. */

import { ChevronDown, ChevronUp, WrapText } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useMemo, useRef } from "react";
import { useHotkeys } from "react-hotkeys-hook";
import { useViewQuery } from "../places.ts";
import { CopyButton, IconButton, SearchBox } from "../ui/controls.tsx";
import { lineKey } from "./code-rows.tsx";
import { type CodeHandle, CodeView } from "./code-view.tsx";
import { searchPattern } from "./highlight.ts";
import { type GapRow, inOneColumn, isLines, type LineRow, type Row, sidesOf } from "./rows.ts";

export const DIFF_VIEWS = [
  { value: "split", title: "Side by side" },
  { value: "unified", title: "Unified" },
] as const;

export const defaultView = (): string => (matchMedia("(max-width: 1100px)").matches ? "unified" : "split");

interface CodePanelProps {
  /** Another value is another document, which starts from its top. */
  readonly identity: string;
  readonly rows: readonly Row[];
  /** What the rows were made from, to copy. */
  readonly text: string;
  readonly isSplit: boolean;
  readonly controls: ReactNode;
  /** Shown while there are no rows. */
  readonly fallback: ReactNode;
  readonly onOpenGap?: (gap: GapRow) => void;
}

function placesOf(rows: readonly Row[], test: (row: LineRow, index: number) => boolean): number[] {
  const places: number[] = [];
  for (const [index, row] of rows.entries()) if (isLines(row) && test(row, index)) places.push(index);
  return places;
}

export function CodePanel({ identity, rows: pairs, text, isSplit, controls, fallback, onOpenGap }: CodePanelProps) {
  const [{ q, line, wrap }, setQuery] = useViewQuery();
  const view = useRef<CodeHandle>(null);
  const hasFocus = useRef(false);
  // A diff with only one side, such as the reading of the input, gets the whole width.
  const { panes, rows } = useMemo(() => {
    const has = (side: "before" | "after"): boolean => pairs.some((row) => isLines(row) && row[side]);
    return isSplit && has("before") && has("after")
      ? { panes: 2 as const, rows: pairs }
      : { panes: 1 as const, rows: inOneColumn(pairs) };
  }, [pairs, isSplit]);
  const search = useMemo(() => (q ? searchPattern(q) : undefined), [q]);
  const matches = useMemo(
    () =>
      search ? placesOf(rows, (row) => sidesOf(row).some((side) => (row[side]?.text.search(search) ?? -1) >= 0)) : [],
    [rows, search],
  );
  const changes = useMemo(
    () => placesOf(rows, (row, i) => row.kind === "changed" && rows[i - 1].kind !== "changed"),
    [rows],
  );
  const linked = useMemo(() => {
    const number = Number.parseInt(line?.slice(1) ?? "", 10);
    const isAt = (row: LineRow): boolean =>
      (row.kind === "same" ? (["before", "after"] as const) : sidesOf(row)).some(
        (side) => row[side]?.number === number && lineKey(row, side) === line,
      );
    return line ? placesOf(rows, isAt).at(0) : undefined;
  }, [rows, line]);
  const current = linked ?? matches.at(0);

  const keyAt = (index: number): string | undefined => {
    const row = rows[index];
    return isLines(row) ? lineKey(row, row.only ?? (row.after ? "after" : "before")) : undefined;
  };
  /** From the marked row if that is in view, and otherwise from what is. */
  const step = (places: readonly number[], isBackwards: boolean): void => {
    const [first, last] = view.current?.visible() ?? [0, 0];
    const from = current !== undefined && current >= first && current <= last ? current : first - 0.5;
    const next = isBackwards
      ? (places.findLast((i) => i < from) ?? places.at(-1))
      : (places.find((i) => i > from) ?? places.at(0));
    if (next === undefined) return;
    view.current?.reveal(next, search);
    setQuery({ line: keyAt(next) });
  };
  useHotkeys("n", () => step(changes, false));
  useHotkeys("p", () => step(changes, true));

  const revealCurrent = (): void => {
    const [first, last] = view.current?.visible() ?? [0, 0];
    if (current !== undefined && (current <= first || current >= last || wrap === "off"))
      view.current?.reveal(current, search);
  };
  const onSearch = useEffectEvent(revealCurrent);
  // A linked line may be among the unchanged ones, which arrive after the diff.
  const isFound = current !== undefined;
  useEffect(() => {
    if (isFound && (q || line)) onSearch();
  }, [isFound, q, line]);

  const place = matches.indexOf(current ?? -1) + 1;
  return (
    <div className="code-panel">
      <div className="toolbar">
        {controls}
        <span className="spacer" />
        <SearchBox
          label="Search the IR"
          value={q}
          onChange={(q) => setQuery({ q, line: undefined })}
          onEnter={(isBackwards) => step(matches, isBackwards)}
        >
          {q && (
            <output className="muted">
              {place ? `${place.toLocaleString()} of ` : ""}
              {matches.length ? matches.length.toLocaleString() : "None"}
            </output>
          )}
        </SearchBox>
        <span className="icon-group">
          {[true, false].map((isBackwards) => (
            <IconButton
              key={`${isBackwards}`}
              icon={isBackwards ? ChevronUp : ChevronDown}
              label={`${isBackwards ? "Previous" : "Next"} ${q ? "match" : "change"}`}
              disabled={!(q ? matches : changes).length}
              onClick={() => step(q ? matches : changes, isBackwards)}
            />
          ))}
          <IconButton
            icon={WrapText}
            label="Wrap long lines"
            aria-pressed={wrap !== "off"}
            onClick={() => setQuery({ wrap: wrap === "off" ? undefined : "off" })}
          />
          <CopyButton text={text} label="Copy the text" />
        </span>
      </div>
      {rows.length ? (
        <CodeView
          key={identity}
          ref={view}
          hasFocus={hasFocus}
          onReady={revealCurrent}
          rows={rows}
          panes={panes}
          prefersWrap={wrap !== "off"}
          search={search}
          current={current}
          onOpenGap={onOpenGap}
          onPickLine={(key) => setQuery({ line: key === line ? undefined : key })}
          onPickName={(name, key) => setQuery(name === q ? { q: undefined, line: undefined } : { q: name, line: key })}
        />
      ) : (
        fallback
      )}
    </div>
  );
}
