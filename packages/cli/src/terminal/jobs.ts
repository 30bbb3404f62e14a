/** Jobs, for people to read. */

import { type Diagnostic, renderDiagnostic } from "@passmill/ir/diagnostics";
import type { JobStatus } from "@passmill/store";
import { byCause, outputSize } from "@passmill/triage/condensed";
import type { Job } from "@passmill/worker";
import { bytes, type Column, counted, duration, paint, printable, type Style, table } from "./text.ts";

const STATUS_STYLES: Record<JobStatus, Style> = {
  queued: "dim",
  running: "cyan",
  succeeded: "green",
  failed: "red",
  cancelled: "yellow",
};

const SEVERITY_STYLES: Record<Job["diagnostics"][number]["severity"], Style> = {
  error: "red",
  warning: "yellow",
  remark: "cyan",
  note: "cyan",
};

const statusOf = ({ status }: Job): string => paint(STATUS_STYLES[status], status);
const timeOf = ({ compilation }: Job): string => (compilation ? duration(compilation.milliseconds) : "");

function sizeOf(job: Job): string {
  const size = outputSize(job);
  return size === undefined ? "" : bytes(size);
}

const COLUMNS: readonly Column<Job>[] = [
  { title: "Model", cell: ({ name }) => printable(name) },
  { title: "Status", cell: statusOf },
  { title: "Ops in", numeric: true, cell: ({ compilation }) => `${compilation?.opsBefore || ""}` },
  { title: "Ops out", numeric: true, cell: (job) => (job.outputs.length ? `${job.compilation?.opsAfter}` : "") },
  { title: "Output", numeric: true, cell: sizeOf },
  { title: "Time", numeric: true, cell: (job) => (job.cachedFrom ? "cached" : timeOf(job)) },
  { title: "Job", cell: ({ id }) => id },
];

export function jobTable(jobs: readonly Job[], moreColumns: readonly Column<Job>[] = []): string {
  return table([...COLUMNS, ...moreColumns], jobs);
}

export function jobHeading(job: Job): string {
  const { id, name, label, input, options, createdAt, compilation, outputs } = job;
  const facts = [
    ["input", `${printable(label)}, ${bytes(input.size)}`],
    ["options", Object.entries(options).map(([option, value]) => printable(`${option}=${value}`))],
    ["created", createdAt],
    ["queued", compilation && duration(compilation.queuedMilliseconds)],
    ["compiled", compilation && `${duration(compilation.milliseconds)} on ${counted(compilation.threads, "thread")}`],
    ["cached", job.cachedFrom && `from ${job.cachedFrom}`],
    ["replay", compilation?.reproducer && `passmill show ${id} --output reproducer`],
    ["compiler", compilation?.compiler],
    ["outputs", outputs.map(({ extension, size }) => `${extension} ${bytes(size)}`)],
  ] as const;
  const lines = facts.map(([title, fact]) => (fact?.length ? `  ${title.padEnd(9)}${[fact].flat().join(", ")}\n` : ""));
  return `${paint("bold", printable(name))} ${statusOf(job)} (${id})\n${lines.join("")}`;
}

const NODES_SHOWN = 3;

/** Each ends with a newline. Those with one cause are printed once, with where the others are. */
export function diagnosticsOf({ diagnostics, label }: Job, stream: NodeJS.WriteStream): string {
  const rendered = byCause(diagnostics).map(([first, ...others]) => {
    const word = `${first.severity}:`;
    const lines = renderDiagnostic(first, label).replace(word, paint(SEVERITY_STYLES[first.severity], word, stream));
    return `${lines}\n${others.length ? `  also at: ${printable(placesOf(others))}\n` : ""}`;
  });
  return rendered.join("");
}

function placesOf(diagnostics: readonly Diagnostic[]): string {
  const shown = diagnostics.slice(0, NODES_SHOWN).map(({ node, location }) => {
    return node ?? (location.kind === "file" ? `line ${location.line}` : "an op with no name");
  });
  const more = diagnostics.length - shown.length;
  return shown.join(", ") + (more ? `, and ${more} more (--json lists them all)` : "");
}
