import type { Virtualizer } from "@tanstack/react-virtual";
import { useLayoutEffect, useRef } from "react";
import { isLines, type LineRow, type Row, sidesOf } from "./rows.ts";

interface Place {
  readonly row: LineRow;
  /** From the top of the view. */
  readonly offset: number;
  readonly heights: readonly number[];
}

/** Holds a line still, the marked one if it is in view, while rows open, wrap or change their layout around it. */
export function useKeptPlace(
  virtualizer: Virtualizer<HTMLElement, Element>,
  rows: readonly Row[],
  heights: readonly number[],
  current: number | undefined,
): void {
  const place = useRef<Place>(undefined);
  useLayoutEffect(() => {
    const view = virtualizer.scrollElement;
    if (!view) return;
    if (place.current && place.current.heights !== heights) {
      const { row: kept, offset } = place.current;
      const side = kept[sidesOf(kept)[0]] ? sidesOf(kept)[0] : "after";
      const index = rows.findIndex(
        (row) => isLines(row) && row.unit === kept.unit && row[side]?.number === kept[side]?.number,
      );
      if (index >= 0) view.scrollTop = heights.slice(0, index).reduce((sum, height) => sum + height, 0) - offset;
      place.current = { ...place.current, heights };
      return;
    }
    const top = virtualizer.scrollOffset ?? 0;
    const inView = virtualizer.getVirtualItems().flatMap(({ index, start, end }) => {
      const row = rows[index];
      const isInView = end > top && start < top + (virtualizer.scrollRect?.height ?? 0);
      return isLines(row) && isInView ? { index, row, offset: start - top, heights } : [];
    });
    place.current = inView.find(({ index }) => index === current) ?? inView.at(0);
  });
}
