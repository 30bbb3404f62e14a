/** Rows of IR, of which only the visible ones are in the document.  */

import { useVirtualizer } from "@tanstack/react-virtual";
import {
  type MouseEvent,
  type Ref,
  type RefObject,
  useCallback,
  useEffect,
  useEffectEvent,
  useImperativeHandle,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { Gap, Lines, UnitHeading } from "./code-rows.tsx";
import { geometryOf, HEIGHTS } from "./geometry.ts";
import { useKeptPlace } from "./kept-place.ts";
import { type GapRow, isLines, type Row, sidesOf } from "./rows.ts";

export interface CodeHandle {
  reveal(index: number, search?: RegExp): void;
  /** The first and the last row in view. */
  visible(): readonly [number, number];
}

interface CodeViewProps {
  readonly ref: Ref<CodeHandle>;
  /** Whether the last view had the focus when it went. This one then takes it. */
  readonly hasFocus: RefObject<boolean>;
  readonly rows: readonly Row[];
  readonly panes: 1 | 2;
  readonly prefersWrap: boolean;
  readonly search?: RegExp;
  /** The row to mark. */
  readonly current?: number;
  /** Called when the rows have their heights. */
  readonly onReady: () => void;
  readonly onOpenGap?: (gap: GapRow) => void;
  readonly onPickLine: (key: string) => void;
  readonly onPickName: (name: string, line?: string) => void;
}

/** Of the ruler, in characters. */
const RULER = 100;
export function CodeView({
  ref,
  hasFocus,
  rows,
  panes,
  prefersWrap,
  search,
  current,
  onReady,
  onOpenGap,
  onPickLine,
  onPickName,
}: CodeViewProps) {
  const scroller = useRef<HTMLElement>(null);
  const ruler = useRef<HTMLSpanElement>(null);
  const [{ width, character }, setSize] = useState({ width: 0, character: 1 });
  useLayoutEffect(() => {
    const [view, rule] = [scroller.current, ruler.current];
    if (!view || !rule) return;
    const measure = () => setSize({ width: view.clientWidth, character: rule.getBoundingClientRect().width / RULER });
    // The ruler changes when the font arrives.
    const observer = new ResizeObserver(measure);
    for (const element of [view, rule]) observer.observe(element);
    measure();
    if (hasFocus.current && document.activeElement === document.body) view.focus();
    return () => observer.disconnect();
  }, [hasFocus]);

  const room = Math.floor(width / panes / character);
  const { digits, columns, longest, wraps, heights } = useMemo(
    () => geometryOf(room ? rows : [], room, prefersWrap),
    [rows, room, prefersWrap],
  );
  const virtualizer = useVirtualizer({
    count: heights.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => heights[index],
    // The virtualizer asks for the heights again only when this function is another.
    getItemKey: useCallback((index: number) => index + 1 / heights[index], [heights]),
    overscan: 8,
  });

  useImperativeHandle(ref, () => ({
    reveal(index, pattern) {
      virtualizer.scrollToIndex(index, { align: "center" });
      const row = rows[index];
      if (wraps || !pattern || !isLines(row)) return;
      const column = Math.max(...sidesOf(row).map((side) => row[side]?.text.search(pattern) ?? -1));
      scroller.current?.scrollTo({ left: Math.max(0, column - columns / 2) * character });
    },
    visible: () => [virtualizer.range?.startIndex ?? 0, virtualizer.range?.endIndex ?? 0],
  }));

  useKeptPlace(virtualizer, rows, heights, current);
  const notify = useEffectEvent(onReady);
  const isReady = heights.length > 0;
  useEffect(() => {
    if (isReady) notify();
  }, [isReady]);

  const onClick = ({ target }: MouseEvent): void => {
    if (!(target instanceof HTMLElement) || !getSelection()?.isCollapsed) return;
    if (target.dataset.line) onPickLine(target.dataset.line);
    else if (target.matches(".value, .symbol"))
      onPickName(
        nameAround(target),
        target.closest(".line")?.querySelector(".gutter")?.getAttribute("data-line") ?? undefined,
      );
  };
  const units = useMemo(() => rows.flatMap((row, index) => (row.kind === "unit" ? { row, index } : [])), [rows]);
  const pinned = units.findLast(({ index }) => index <= (virtualizer.range?.startIndex ?? 0));

  return (
    <div className="code-frame">
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: a click only fills in the search box or the URL */}
      <section
        ref={scroller}
        className="code"
        aria-label="IR"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
        tabIndex={0}
        data-wraps={wraps}
        style={{ "--digits": digits, "--view": `${width}px`, lineHeight: `${HEIGHTS.line}px` }}
        onScroll={({ currentTarget: view }) => view.style.setProperty("--shift", `${-view.scrollLeft}px`)}
        onClick={onClick}
        onFocus={() => (hasFocus.current = true)}
        onBlur={() => (hasFocus.current = false)}
        onPointerDown={({ currentTarget: view, target }) => {
          // A selection stays on the side where it began.
          view.dataset.selecting =
            (panes === 2 && target instanceof Element && target.closest(".line")?.getAttribute("data-side")) || "";
        }}
      >
        <span ref={ruler} className="ruler" style={{ width: `${RULER}ch` }} />
        <div
          style={{
            height: virtualizer.getTotalSize(),
            width: width + (wraps ? 0 : Math.max(0, longest - columns) * character),
          }}
        >
          <div className="rows" style={{ transform: `translateY(${virtualizer.getVirtualItems()[0]?.start ?? 0}px)` }}>
            {virtualizer.getVirtualItems().map(({ index, size }) => {
              const row = rows[index];
              return (
                <div key={index} className={`row ${index === current ? "current" : ""}`} style={{ height: size }}>
                  {row.kind === "unit" && <UnitHeading row={row} />}
                  {row.kind === "gap" && <Gap row={row} onOpen={onOpenGap} />}
                  {isLines(row) && (
                    <Lines row={row} search={search} columns={wraps ? columns : Number.POSITIVE_INFINITY} />
                  )}
                </div>
              );
            })}
          </div>
        </div>
      </section>
      {pinned && Boolean(virtualizer.scrollOffset) && (
        <div className="row pinned" style={{ height: HEIGHTS.unit, width }} aria-hidden>
          <UnitHeading row={pinned.row} />
        </div>
      )}
    </div>
  );
}

/** A search, an edit or a line break may have cut the name into several pieces. */
function nameAround(piece: Element): string {
  const isPart = (node: Node | null): node is Element =>
    node instanceof Element && (node.classList[0] === piece.classList[0] || node.hasAttribute("data-hang"));
  let first = piece;
  while (isPart(first.previousSibling)) first = first.previousSibling;
  let name = "";
  for (let part: Node | null = first; isPart(part); part = part.nextSibling) name += part.textContent;
  return name;
}
