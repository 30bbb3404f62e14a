/** What `passmill opt` reports about passes, on stderr. */

import { type FileSink, type PrintOptions, printTo } from "@passmill/ir";
import type { PassHooks, PassRun, Program } from "@passmill/passes";
import type { OptFlags } from "./opt-flags.ts";

export function irPrinting(flags: OptFlags, sink: FileSink, options: PrintOptions): PassHooks {
  const dump = (title: string, { module }: Program): void => {
    sink.text(`// -----// IR Dump ${title} //----- //\n`);
    printTo(sink, module, options);
    sink.text("\n");
  };
  return {
    before({ pass }, program) {
      if (flags.has("mlir-print-ir-before-all")) dump(`Before ${pass.name}`, program);
    },
    after({ step, edited, failed }, program) {
      const wanted = flags.has("mlir-print-ir-after-change")
        ? edited !== "nothing"
        : flags.has("mlir-print-ir-after-all");
      if (wanted && !failed) dump(`After ${step.pass.name}`, program);
    },
  };
}

/** Time and counters for each step, summed over the input's parts. */
export class PassReport implements PassHooks {
  private readonly rows: { name: string; milliseconds: number; counters: Map<string, number> }[] = [];

  after({ index, step, milliseconds, works }: PassRun): void {
    this.rows[index] ??= { name: step.pass.name, milliseconds: 0, counters: new Map() };
    const row = this.rows[index];
    row.milliseconds += milliseconds;
    for (const [name, count] of [...works.values()].flatMap(({ counters }) => Object.entries(counters ?? {}))) {
      row.counters.set(name, (row.counters.get(name) ?? 0) + count);
    }
  }

  timing(): string {
    const total = this.rows.reduce((sum, row) => sum + row.milliseconds, 0);
    const lines = [...this.rows, { name: "Total", milliseconds: total }].map(({ name, milliseconds }) => {
      const share = total ? (100 * milliseconds) / total : 100;
      return `${(milliseconds / 1000).toFixed(4).padStart(10)} (${share.toFixed(1).padStart(5)}%)  ${name}`;
    });
    return ["=== Execution time report (seconds) ===", ...lines].join("\n");
  }

  statistics(): string {
    const lines = this.rows.flatMap(({ name, counters }) => [
      name,
      ...[...counters].map(([counter, count]) => `  (S) ${count} ${counter}`),
    ]);
    return ["=== Pass statistics report ===", ...lines].join("\n");
  }
}
