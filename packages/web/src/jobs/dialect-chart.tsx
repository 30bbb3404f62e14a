import { opChanges } from "@passmill/triage/condensed";
import type { PassStats } from "@passmill/worker";
import { useMemo } from "react";
import { useNavigate } from "react-router";
import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis } from "recharts";
import { places } from "../places.ts";
import { AXIS, COUNT_AXIS, GRID, seriesColour, TOOLTIP } from "../ui/chart-look.ts";
import { Card } from "../ui/layout.tsx";
import { Legend } from "../ui/legend.tsx";

/** These have the same colour in every job. */
const USUAL = ["stablehlo", "tf", "mhlo", "tf_executor", "func", "tf_saved_model", "builtin"];

interface Tally {
  readonly index: number;
  readonly ops: ReadonlyMap<string, number>;
}

function talliesOf(passes: readonly PassStats[]): Tally[] {
  const ops = new Map<string, number>();
  return passes.map(({ index, functions }) => {
    for (const [op, change] of opChanges(functions)) {
      const [dialect] = op.split(".");
      ops.set(dialect, (ops.get(dialect) ?? 0) + change);
    }
    return { index, ops: new Map(ops) };
  });
}

export function DialectChart({ job, passes }: { job: string; passes: readonly PassStats[] }) {
  const navigate = useNavigate();
  const tallies = useMemo(() => talliesOf(passes), [passes]);
  const seen = new Set(tallies.at(-1)?.ops.keys());
  const series = [...new Set([...USUAL, ...seen])].flatMap((dialect, i) =>
    seen.has(dialect) ? { dialect, colour: seriesColour(i) } : [],
  );
  return (
    <Card title="Ops by dialect" hint="After each pass">
      <BarChart
        responsive
        className="chart"
        title="Ops by dialect after each pass"
        data={tallies}
        barCategoryGap="12%"
        maxBarSize={48}
        onClick={({ activeLabel }) => activeLabel !== undefined && navigate(places.pass(job, Number(activeLabel)))}
      >
        <CartesianGrid {...GRID} />
        <XAxis {...AXIS} dataKey="index" />
        <YAxis {...COUNT_AXIS} />
        <Tooltip
          {...TOOLTIP}
          cursor={{ fill: "var(--hover)" }}
          labelFormatter={(index) => `${index} ${passes[Number(index)]?.name}`}
        />
        {series.map(({ dialect, colour }) => (
          <Bar
            key={dialect}
            name={dialect}
            dataKey={({ ops }: Tally) => ops.get(dialect) || null}
            stackId="ops"
            fill={colour}
            isAnimationActive={false}
          />
        ))}
      </BarChart>
      <Legend series={series.map(({ dialect, colour }) => ({ name: dialect, colour }))} />
    </Card>
  );
}
