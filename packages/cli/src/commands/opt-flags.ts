/** LLVM's flag syntax, which no Node library reads: one dash or two, and every pass is a flag whose order counts. */

import { PASSES } from "@passmill/passes";

export class UsageError extends Error {}

const SWITCHES = {
  "split-input-file": "treat the parts between `// -----` lines as separate modules",
  "verify-diagnostics": "check diagnostics against `expected-error {{...}}` comments",
  "allow-unregistered-dialect": "accept ops that no dialect defines",
  "mlir-print-op-generic": "print the generic form",
  "mlir-print-debuginfo": "print locations",
  "mlir-print-ir-before-all": "print the IR before each pass, to stderr",
  "mlir-print-ir-after-all": "print the IR after each pass, to stderr",
  "mlir-print-ir-after-change": "print the IR after each pass that changed it, to stderr",
  "mlir-timing": "report each pass's time, to stderr",
  "mlir-pass-statistics": "report each pass's counters, to stderr",
  "mlir-disable-threading": "accepted for scripts; opt uses one thread",
  "list-passes": "list the passes and their options",
  help: "show this help",
} as const;

const VALUES = {
  "pass-pipeline": "a textual pipeline, such as 'builtin.module(func.func(cse),inline)'",
  "mlir-elide-elementsattrs-if-larger": "leave out the elements of constants that have more than this many",
  plugin: "add this module's ops, lowerings and passes; may be repeated",
  o: "write to this file, not to stdout",
} as const;

export interface OptFlags {
  readonly input: string;
  readonly output: string;
  readonly pipeline: string;
  readonly elideAbove: number | undefined;
  has(name: keyof typeof SWITCHES): boolean;
}

/** They are loaded before the other flags are read, since each of their passes is a flag. */
export function pluginsIn(args: readonly string[]): string[] {
  return args.flatMap((arg, i) => {
    const [flag, file = args[i + 1]] = /^--?plugin(?:=(.*))?$/s.exec(arg) ?? [];
    return flag && file !== undefined ? [file] : [];
  });
}

export function parseOptFlags(args: readonly string[]): OptFlags {
  const switches = new Set<string>();
  const values = new Map<string, string>();
  const passes: string[] = [];
  const inputs: string[] = [];
  for (let i = 0; i < args.length; i++) {
    const [, name, value] = /^--?([^=]+)(?:=(.*))?$/s.exec(args[i] === "-h" ? "--help" : args[i]) ?? [];
    if (!name) inputs.push(args[i]);
    else if (PASSES.has(name)) passes.push(value ? `${name}{${value}}` : name);
    else if (Object.hasOwn(SWITCHES, name)) {
      if (value !== "false" && value !== "0") switches.add(name);
    } else if (Object.hasOwn(VALUES, name)) {
      const given = value ?? args[++i];
      if (given === undefined) throw new UsageError(`${args[i - 1]} needs a value`);
      values.set(name, given);
    } else throw new UsageError(`${args[i]} is neither a flag nor a pass; see --help and --list-passes`);
  }
  if (inputs.length > 1) throw new UsageError(`expected one input, but got ${inputs.join(", ")}`);
  if (passes.length && values.has("pass-pipeline"))
    throw new UsageError("give --pass-pipeline or pass flags, not both");
  const elide = values.get("mlir-elide-elementsattrs-if-larger");
  if (elide !== undefined && !/^\d+$/.test(elide)) throw new UsageError(`'${elide}' is not a number of elements`);
  return {
    input: inputs[0] ?? "-",
    output: values.get("o") ?? "-",
    pipeline: values.get("pass-pipeline") ?? passes.join(","),
    elideAbove: elide === undefined ? undefined : Number(elide),
    has: (name) => switches.has(name),
  };
}

export function optHelp(): string {
  const rows = [
    ["--PASS[=OPTIONS]", "run this pass; passes run in the order given"],
    ...Object.entries(VALUES).map(([name, help]) => [`${name === "o" ? "-o " : `--${name}=`}VALUE`, help]),
    ...Object.entries(SWITCHES).map(([name, help]) => [`--${name}`, help]),
  ];
  const lines = rows.map(([flag, help]) => `  ${flag.padEnd(44)}${help}\n`);
  return `Usage: passmill opt [FILE|-] [flags]\n\nFlags take one dash or two.\n\n${lines.join("")}`;
}

export function passList(): string {
  const lines = [...PASSES.values()].flatMap(({ name, summary, options }) => [
    `--${name}\n    ${summary}\n`,
    ...Object.entries(options).map(([option, { help, fallback }]) => `      ${option}=${fallback ?? ""}: ${help}\n`),
  ]);
  return lines.join("");
}
