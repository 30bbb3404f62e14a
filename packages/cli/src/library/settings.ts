/** What a caller of `compile` may set. JavaScript's callers have no type checker, so each setting is checked here. */

import { availableParallelism } from "node:os";
import { type CompileOptions, CompilePool, OPTION_SPECS, type OptionSpec } from "@passmill/worker";
import { loadPlugins } from "../plugins.ts";

interface RunSettings {
  /** The folder for `NAME.mlir` and `NAME.safetensors`. Without it, no file is written. */
  readonly output?: string;
  /** The folder, or `s3://BUCKET/PREFIX`, for the jobs, their diffs and the cache. Without it, nothing is kept. */
  readonly store?: string;
  /** With a `store`: what to label the run, for `passmill report` and `compare`. */
  readonly labels?: Readonly<Record<string, string>>;
  /** Files that add ops, lowerings and passes. */
  readonly plugins?: readonly string[];
  /** The most threads that compile at once. Default: one per core. */
  readonly threads?: number;
  /** How long a model may compile. Default: for ever. */
  readonly timeoutSeconds?: number;
  /** The heap of each thread; weights are not in it. Default 4 GiB. */
  readonly heapBytes?: number;
  /** Stops this call's jobs, and rejects it with the signal's reason. */
  readonly signal?: AbortSignal;
}

export interface CompileSettings extends Partial<CompileOptions>, RunSettings {}

interface Check {
  readonly expects: string;
  accepts(value: unknown): boolean;
}

const TEXT: Check = { expects: "a string", accepts: (value) => typeof value === "string" };

const numberFrom = (min: number, max: number, isWhole = true): Check => ({
  expects: `a ${isWhole ? "whole " : ""}number from ${min} to ${max}`,
  accepts: (value) => typeof value === "number" && value >= min && value <= max && (!isWhole || value % 1 === 0),
});

const checkOf = ({ type, choices }: OptionSpec): Check => ({
  expects: choices ? `one of ${choices.join(", ")}` : `a ${type}`,
  accepts: (value) => typeof value === type && (!choices || choices.some((choice) => choice === value)),
});

const RUN_CHECKS: Readonly<Record<keyof RunSettings, Check>> = {
  output: TEXT,
  store: TEXT,
  labels: {
    expects: "an object of strings",
    accepts: (value) => value instanceof Object && Object.values(value).every(TEXT.accepts),
  },
  plugins: { expects: "an array of paths", accepts: (value) => Array.isArray(value) && value.every(TEXT.accepts) },
  threads: numberFrom(1, 1024),
  timeoutSeconds: numberFrom(0.1, 24 * 86_400, false),
  heapBytes: numberFrom(2 ** 26, 2 ** 40),
  signal: { expects: "an AbortSignal", accepts: (value) => value instanceof AbortSignal },
};

const CHECKS = new Map([
  ...Object.entries(OPTION_SPECS).map(([name, spec]): [string, Check] => [name, checkOf(spec)]),
  ...Object.entries(RUN_CHECKS),
]);

/** Checks all the settings, and returns those that belong to a job. */
export function optionsIn(settings: CompileSettings): Partial<CompileOptions> {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    const check = CHECKS.get(name);
    if (!check) throw new TypeError(`there is no setting '${name}' (there are: ${[...CHECKS.keys()].join(", ")})`);
    if (!check.accepts(value)) throw new TypeError(`the setting '${name}' must be ${check.expects}`);
  }
  return Object.fromEntries(given.filter(([name]) => Object.hasOwn(OPTION_SPECS, name)));
}

/** Long enough that a loop over models finds its threads warm. */
const IDLE_MS = 10_000;

const pools = new Map<string, CompilePool>();

/** Calls with the same threads, limits and plugins share a pool. Its idle threads keep no process alive, and then end. */
export function poolFor(settings: CompileSettings): CompilePool {
  const { threads = availableParallelism(), timeoutSeconds: seconds, heapBytes } = settings;
  const plugins = loadPlugins(settings.plugins);
  const key = JSON.stringify([threads, seconds, heapBytes, plugins.map(({ digest }) => digest)]);
  const pool = pools.get(key) ?? new CompilePool(threads, { seconds, heapBytes, plugins, idleMs: IDLE_MS });
  pools.set(key, pool);
  return pool;
}
