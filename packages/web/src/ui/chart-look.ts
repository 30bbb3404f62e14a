/** What makes a Recharts chart follow the theme. */

export const AXIS = { tickLine: false, axisLine: false, tick: { fill: "var(--muted)", fontSize: 12 } } as const;

export const COUNT_AXIS = {
  ...AXIS,
  width: 44,
  allowDecimals: false,
  tickFormatter: new Intl.NumberFormat(undefined, { notation: "compact" }).format,
} as const;

export const GRID = { vertical: false, stroke: "var(--line)" } as const;

export const TOOLTIP = {
  isAnimationActive: false,
  separator: ": ",
  contentStyle: { background: "var(--surface)", border: "1px solid var(--line)", borderRadius: 8, fontSize: 12 },
  itemStyle: { padding: 0 },
} as const;

const SERIES = 8;

export const seriesColour = (index: number): string => `var(--series-${index % SERIES})`;
