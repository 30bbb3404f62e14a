/** `passmill compile`. */

import { availableParallelism } from "node:os";
import type { Priority } from "@passmill/store";
import { type CompileOptions, CompilePool } from "@passmill/worker";
import { CommandError, EXIT } from "../command-error.ts";
import type { Model } from "../compile/inputs.ts";
import { LocalBackend } from "../compile/local-backend.ts";
import { findOrders } from "../compile/orders.ts";
import { compileInto, reviewFor } from "../compile/run.ts";
import type { ReviewFlags } from "../triage/review.ts";

export interface CompileFlags extends ReviewFlags {
  readonly output?: string;
  readonly store: string;
  readonly threads?: number;
  /** In milliseconds. */
  readonly jobTimeout?: number;
  readonly jobMemory: number;
  readonly plugin?: readonly string[];
  readonly server?: string;
  readonly detach?: boolean;
  readonly label?: Readonly<Record<string, string>>;
  readonly priority?: Priority;
  readonly json?: boolean;
}

/** A thread costs its start-up, which is wasted on less input than this unless it has a model to itself. */
const BYTES_PER_THREAD = 256 * 1024;

/** Returns the exit status. */
export async function compile(
  inputs: readonly string[],
  flags: CompileFlags,
  options: Partial<CompileOptions>,
): Promise<number> {
  const { output, store, server, detach, label: labels, priority, json } = flags;
  if (!server && (detach || priority)) throw new CommandError("--detach and --priority go with --server");
  if (server && flags.plugin)
    throw new CommandError("a farm loads no code from its clients: give --plugin to its `serve` or `worker` commands");
  const choices = { labels, priority };
  if (server && detach) {
    const orders = await findOrders(inputs, [store], options);
    await (await import("./batches.ts")).detach(orders, choices, { server, json });
    return EXIT.success;
  }
  if (output === undefined) throw new CommandError("say where the outputs go, with -o or --output");
  const orders = await findOrders(inputs, [output, store], options);
  const review = await reviewFor(flags, inputs);
  const limits = { seconds: flags.jobTimeout && flags.jobTimeout / 1000, heapBytes: flags.jobMemory };
  const plugins = flags.plugin && (await import("../plugins.ts")).loadPlugins(flags.plugin);
  const backend = server
    ? await (await import("../compile/farm-backend.ts")).FarmBackend.connect(server, orders, choices)
    : new LocalBackend(
        store,
        new CompilePool(flags.threads ?? usefulThreads(orders), { shortLived: true, plugins, ...limits }),
        labels,
      );
  return compileInto(orders, backend, { output, json, review });
}

function usefulThreads(models: readonly Model[]): number {
  const useful = models.reduce((sum, { size }) => sum + Math.max(1, Math.floor(size / BYTES_PER_THREAD)), 0);
  return Math.min(availableParallelism(), useful);
}
