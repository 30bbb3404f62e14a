/** The flags that several commands share, and the parsers of their values. */

import type { CompileOptions } from "@passmill/worker";
import { OPTION_SPECS, type OptionSpec } from "@passmill/worker/options";
import { type Command, InvalidArgumentError, Option } from "commander";

export function integer(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${min} to ${max}.`);
  };
}

export function byteSize(text: string): number {
  const [, digits, unit] = /^([1-9]\d*)([kmgt]?)(?:i?b)?$/i.exec(text) ?? [];
  if (!digits) throw new InvalidArgumentError("Expected a size such as 4096, 500M or 16G.");
  return Number(digits) * 1024 ** ["", "k", "m", "g", "t"].indexOf(unit.toLowerCase());
}

function httpUrl(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("Expected a URL such as http://localhost:7878.");
}

export const storeFlag = () =>
  new Option(
    "--store <dir>",
    "the folder, or s3://BUCKET/PREFIX, that keeps jobs, their stats and their diffs",
  ).default(".passmill");

export const threadsFlag = () =>
  new Option("--threads <n>", "how many threads compile (default: one per core)").argParser(integer(1, 1024));

export const serverFlag = (help: string) => new Option("--server <url>", help).argParser(httpUrl);

export const redisFlag = (help: string) => new Option("--redis <url>", `${help}: redis://, rediss:// or unix://PATH`);

export const jsonFlag = (help: string) => new Option("--json", help);

function flagOf({ flag, help, flagHelp, type, choices, repeats, fallback }: OptionSpec): Option {
  const option = new Option(flag, flagHelp ?? help);
  if (choices) option.choices(choices);
  if (repeats) option.argParser((text, earlier?: string) => (earlier ? `${earlier},${text}` : text));
  return type === "boolean" ? option : option.default(fallback);
}

export const compileOptionFlags = (): Option[] => Object.values(OPTION_SPECS).map(flagOf);

/** The compile options that the user wrote, which Commander has parsed, and so checked, by `compileOptionFlags`. */
export function compileOptionsOf(command: Command): Partial<CompileOptions> {
  const entries = Object.entries(OPTION_SPECS).flatMap(([name, spec]) => {
    const key = flagOf(spec).attributeName();
    return command.getOptionValueSource(key) === "cli" ? [[name, command.getOptionValue(key)]] : [];
  });
  return Object.fromEntries(entries);
}
