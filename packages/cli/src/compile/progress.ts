/** What `compile` says on stderr while it works: a bar on a terminal, a line per model elsewhere, and diagnostics. */

import type { Job } from "@passmill/worker";
import { diagnosticsOf } from "../terminal/jobs.ts";
import { duration, printable } from "../terminal/text.ts";

export interface Progress {
  finished(job: Job): void;
  stop(): void;
}

export async function startProgress(total: number): Promise<Progress> {
  const { CI, TERM } = process.env;
  return process.stderr.isTTY && !CI && TERM !== "dumb" ? bar(total) : lines(total);
}

function lines(total: number): Progress {
  let done = 0;
  return {
    finished(job) {
      const count = `${++done}`.padStart(`${total}`.length);
      const compiled = job.compilation ? ` in ${duration(job.compilation.milliseconds)}` : "";
      const time = job.cachedFrom ? " (cached)" : compiled;
      const line = `[${count}/${total}] ${printable(job.name)} ${job.status}${time}\n`;
      process.stderr.write(diagnosticsOf(job, process.stderr) + line);
    },
    stop() {},
  };
}

async function bar(total: number): Promise<Progress> {
  const { MultiBar, Presets } = (await import("cli-progress")).default;
  const format = "{bar} {value}/{total} models{failures}  {duration_formatted}";
  // With `linewrap`, the library cuts the bar to the terminal's width, and changes no terminal mode that an interrupt
  // would leave behind.
  const settings = { format, barsize: 30, clearOnComplete: true, linewrap: true, forceRedraw: true };
  const bars = new MultiBar(settings, Presets.shades_classic);
  const models = bars.create(total, 0, { failures: "" });
  let failed = 0;
  return {
    finished(job) {
      if (job.diagnostics.length) bars.log(diagnosticsOf(job, process.stderr));
      if (job.status !== "succeeded") failed++;
      models.increment(1, { failures: failed ? `, ${failed} failed` : "" });
    },
    stop() {
      if (!bars.isActive) return;
      bars.update();
      bars.stop();
    },
  };
}
