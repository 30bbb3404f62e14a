/** Pass stats and diffs, for people to read. */

import { opChanges } from "@passmill/triage/condensed";
import { signed } from "@passmill/triage/words";
import type { FunctionStats, OpCounts, PassStats } from "@passmill/worker";
import { type Column, duration, paint, printable, type Style, table } from "./text.ts";

const total = (counts: OpCounts): number => Object.values(counts).reduce((sum, count) => sum + count, 0);

function changedFunctions({ functions }: PassStats): string {
  const named = functions.filter((stats) => stats.function !== "");
  return named.length ? `${named.filter(({ changed }) => changed).length}/${named.length}` : "";
}

function passName({ name, changed, failed }: PassStats): string {
  if (failed) return paint("red", `${name} (failed)`);
  return changed ? name : paint("dim", name);
}

const PASS_COLUMNS: readonly Column<PassStats>[] = [
  { title: "#", numeric: true, cell: ({ index }) => `${index}` },
  { title: "Pass", cell: passName },
  { title: "Time", numeric: true, cell: ({ milliseconds }) => duration(milliseconds) },
  { title: "Ops", numeric: true, cell: ({ opsAfter }) => `${opsAfter}` },
  { title: "Change", numeric: true, cell: ({ opsBefore, opsAfter }) => signed(opsAfter - opsBefore) },
  { title: "Functions changed", numeric: true, cell: changedFunctions },
  {
    title: "Threads",
    numeric: true,
    cell: ({ functions }) => `${new Set(functions.map(({ thread }) => thread)).size || ""}`,
  },
];

export function passTable(passes: readonly PassStats[]): string {
  return table(PASS_COLUMNS, passes);
}

const FUNCTION_COLUMNS: readonly Column<FunctionStats>[] = [
  { title: "Function", cell: (stats) => (stats.function ? `@${printable(stats.function)}` : "(module)") },
  { title: "Thread", numeric: true, cell: ({ thread }) => `${thread}` },
  { title: "Time", numeric: true, cell: ({ milliseconds }) => duration(milliseconds) },
  { title: "Ops", numeric: true, cell: ({ opsAfter }) => `${total(opsAfter)}` },
  { title: "Change", numeric: true, cell: ({ opsBefore, opsAfter }) => signed(total(opsAfter) - total(opsBefore)) },
  { title: "Counters", cell: ({ counters }) => listed(Object.entries(counters), (count) => `${count}`) },
];

function listed(counts: readonly (readonly [string, number])[], spell: (count: number) => string): string {
  return counts.map(([name, count]) => `${printable(name)} ${spell(count)}`).join(", ");
}

export function passHeading(pass: PassStats): string {
  const title = `${paint("bold", `Pass ${pass.index}: ${printable(pass.text)}`)}, ${duration(pass.milliseconds)}`;
  const changed = pass.functions.filter((stats) => stats.changed);
  const failure = pass.failed ? `, ${paint("red", "failed")}` : "";
  if (changed.length === 0) return `${title}${failure}, changed nothing\n`;
  const ops = listed(opChanges(changed), signed);
  return `${title}${failure}\n\n${table(FUNCTION_COLUMNS, changed)}${ops && `\nOps: ${ops}\n`}`;
}

const DIFF_STYLES: readonly (readonly [prefix: string, style: Style])[] = [
  ["+++ ", "bold"],
  ["--- ", "bold"],
  ["@@", "cyan"],
  ["+", "green"],
  ["-", "red"],
];

export function colouredDiff(diff: string): string {
  if (paint("bold", " ") === " ") return diff;
  return diff.replace(/^[-+@].*/gm, (line) => {
    const [, style] = DIFF_STYLES.find(([prefix]) => line.startsWith(prefix)) ?? [];
    return style ? paint(style, line) : line;
  });
}
