/** What a pass is: a name, typed options, and a function over a program. */

import type { Operation } from "@passmill/ir";
import type { Program } from "./program.ts";

export interface PassOption<T> {
  readonly help: string;
  readonly fallback: T;
  /** Undefined if `text` is not a value of the option. A bare option has the text "". */
  parse(text: string): T | undefined;
}

export const option = {
  flag: (help: string, fallback = false): PassOption<boolean> => ({
    help,
    fallback,
    parse: (text) => (/^(|true|1)$/i.test(text) ? true : /^(false|0)$/i.test(text) ? false : undefined),
  }),
  integer: (help: string, fallback: number): PassOption<number> => ({
    help,
    fallback,
    parse: (text) => (/^-?\d{1,15}$/.test(text) ? Number(text) : undefined),
  }),
  text: (help: string, fallback = ""): PassOption<string> => ({ help, fallback, parse: (text) => text }),
};

/** Options that only tune how TensorFlow's pass works. Scripts that set them must run here too. */
export function ignoredOptions(...names: string[]): object {
  return Object.fromEntries(
    names.map((name) => [name, option.text("Accepted for TensorFlow's scripts, and ignored.")]),
  );
}

export type OptionSpecs = Readonly<Record<string, PassOption<unknown>>>;
export type OptionValues<Specs> = {
  readonly [Name in keyof Specs]: Specs[Name] extends PassOption<infer T> ? T : never;
};

export interface Pass<Specs extends OptionSpecs = OptionSpecs> {
  readonly name: string;
  /** One sentence, for `--list-passes` and the docs. */
  readonly summary: string;
  readonly options: Specs;
  /** A function pass changes only the function that it is given, and may be nested in `func.func(...)`. */
  readonly anchor: "function" | "module";
  /** Whether it works when the module's functions are spread over threads: see `Program`. */
  splits(options: OptionValues<Specs>): boolean;
  run(program: Program, options: OptionValues<Specs>): void;
}

export interface PassHeader<Specs extends OptionSpecs> {
  readonly name: string;
  readonly summary: string;
  readonly options: Specs;
}

interface FunctionPassSpec<Specs extends OptionSpecs, Shared> extends PassHeader<Specs> {
  prepare?(program: Program, options: OptionValues<Specs>): Shared;
  run(fn: Operation, program: Program, options: OptionValues<Specs>, shared: Shared): void;
}

/**
 * A pass over each function that has a body. `prepare` runs first, once on every thread, and is the place to ask
 * the program about other functions.
 */
export function functionPass<Specs extends OptionSpecs, Shared = undefined>(
  spec: FunctionPassSpec<Specs, Shared>,
): Pass<Specs>;
export function functionPass(spec: FunctionPassSpec<OptionSpecs, unknown>): Pass {
  const { name, summary, options } = spec;
  const run: Pass["run"] = (program, values) => {
    const shared = spec.prepare?.(program, values);
    for (const fn of program.ownFunctions()) program.work(fn, () => spec.run(fn, program, values, shared));
  };
  return { name, summary, options, anchor: "function", splits: () => true, run };
}

/** A pass over the module. Unless it says that it `splits`, it sees every function's body on one thread. */
export function modulePass<Specs extends OptionSpecs>(
  spec: PassHeader<Specs> & Pick<Pass<Specs>, "run"> & Partial<Pick<Pass<Specs>, "splits">>,
): Pass<Specs> {
  return { splits: () => false, ...spec, anchor: "module" };
}
