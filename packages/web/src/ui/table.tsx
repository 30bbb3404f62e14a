/** A table of any length: only the rows near the window are in the document. */

import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { useViewQuery } from "../places.ts";

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ReactNode;
  /** In pixels. The columns without one share what is left. */
  readonly width?: number;
  readonly isNumeric?: boolean;
  /** Left out of a narrow window. */
  readonly isMinor?: boolean;
  /** Left out of all but a wide window. */
  readonly isExtra?: boolean;
  /** Makes the column sortable. Rows for which it is undefined come last, in either direction. */
  readonly sortBy?: (row: Row) => string | number | undefined;
}

interface Pages {
  readonly hasNextPage: boolean;
  readonly isFetching: boolean;
  readonly isError: boolean;
  readonly fetchNextPage: () => unknown;
}

interface TableProps<Row> {
  readonly label: string;
  /** The same array at every render, or the rows are sorted again. */
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  readonly keyOf: (row: Row) => string;
  /** Asked for more as the end comes into view. */
  readonly pages?: Pages;
}

const ROW_HEIGHT = 40;
const collator = new Intl.Collator(undefined, { numeric: true });

const sortName = ({ title }: { title: string }): string => title.toLowerCase().replaceAll(" ", "-");

/** `sort` is a column's name, after a minus for a descending order. */
function sorted<Row>(rows: readonly Row[], columns: readonly Column<Row>[], sort = ""): readonly Row[] {
  const sortBy = columns.find((column) => sortName(column) === sort.replace(/^-/, ""))?.sortBy;
  if (!sortBy) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  const keyed = rows.map((row) => ({ row, key: sortBy(row) }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(`${a}`, `${b}`));
  });
  return keyed.map(({ row }) => row);
}

function stepThroughRows(event: KeyboardEvent): void {
  const row = event.target instanceof Element ? event.target.closest("tr") : null;
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  const link = next?.querySelector("a");
  if (!link) return;
  event.preventDefault();
  link.focus();
}

export function Table<Row>({ label, columns, rows, keyOf, pages }: TableProps<Row>) {
  const [{ sort }, setQuery] = useViewQuery();
  const ordered = useMemo(() => sorted(rows, columns, sort), [rows, columns, sort]);
  const body = useRef<HTMLTableSectionElement>(null);
  const [top, setTop] = useState(0);
  useLayoutEffect(() => setTop(Math.round((body.current?.getBoundingClientRect().top ?? 0) + scrollY)));
  const virtualizer = useWindowVirtualizer({
    count: ordered.length,
    estimateSize: () => ROW_HEIGHT,
    scrollMargin: top,
    overscan: 12,
  });
  const items = virtualizer.getVirtualItems();
  const [first, last] = [items[0]?.index ?? 0, items.at(-1)?.index ?? -1];
  const wantsMore = last === ordered.length - 1 && pages?.hasNextPage && !pages.isFetching && !pages.isError;
  useEffect(() => {
    if (wantsMore) pages.fetchNextPage();
  });
  const classOf = ({ isNumeric, isMinor, isExtra }: Column<Row>): string =>
    `${isNumeric ? "numeric" : ""} ${isMinor ? "wide-only" : ""} ${isExtra ? "widest-only" : ""}`;

  const heading = (column: Column<Row>) => {
    const name = sortName(column);
    const order = sort === name ? "ascending" : sort === `-${name}` ? "descending" : undefined;
    const Arrow = order === "ascending" ? ArrowUp : ArrowDown;
    const descends = order ? order === "ascending" : column.isNumeric;
    return (
      <th key={name} className={classOf(column)} style={{ width: column.width }} aria-sort={order}>
        {column.sortBy ? (
          <button type="button" onClick={() => setQuery({ sort: descends ? `-${name}` : name })}>
            {column.title}
            {order && <Arrow size={13} />}
          </button>
        ) : (
          column.title
        )}
      </th>
    );
  };

  return (
    <table className="table" aria-label={label} aria-rowcount={ordered.length + 1} onKeyDown={stepThroughRows}>
      <thead>
        <tr>{columns.map(heading)}</tr>
      </thead>
      <tbody ref={body}>
        <tr style={{ height: first * ROW_HEIGHT }} />
        {items.map(({ index }) => (
          <tr key={keyOf(ordered[index])} aria-rowindex={index + 2} style={{ height: ROW_HEIGHT }}>
            {columns.map((column) => (
              <td key={column.title} className={classOf(column)}>
                {column.cell(ordered[index])}
              </td>
            ))}
          </tr>
        ))}
        <tr style={{ height: (ordered.length - 1 - last) * ROW_HEIGHT }} />
      </tbody>
    </table>
  );
}
