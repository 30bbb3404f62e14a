/** The flags that several commands share, and the parsers of their values. */

import type { CompileOptions } from "@passmill/worker";
import { OPTION_SPECS, type OptionSpec } from "@passmill/worker/options";
import { Command, InvalidArgumentError, Option } from "commander";

/** How a command gives its exit status. */
export type ExitWith = (status: number) => void;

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

const UNITS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3600_000, d: 86_400_000 };
const millisecondsIn = (text: string): number => Number(text.slice(0, -1)) * UNITS[text.slice(-1)];

/** Gives milliseconds. */
function duration(min: string, max: string): (text: string) => number {
  return (text) => {
    const time = /^\d+(\.\d+)?[smhd]$/.test(text) ? millisecondsIn(text) : Number.NaN;
    if (time >= millisecondsIn(min) && time <= millisecondsIn(max)) return Math.round(time);
    throw new InvalidArgumentError(`Expected a number and s, m, h or d, from ${min} to ${max}.`);
  };
}

function durationFlag(flag: string, help: string, [min, max]: readonly string[], fallback?: string): Option {
  const option = new Option(`${flag} <time>`, help).argParser(duration(min, max));
  return fallback ? option.default(millisecondsIn(fallback), fallback) : option;
}

export const keepFlag = (help: string, fallback?: string) => durationFlag("--keep", help, ["1h", "36500d"], fallback);

export const leaseFlag = () =>
  durationFlag("--lease", "how long a worker may be silent before its jobs go to others", ["1s", "1h"], "30s");

export const jobTimeoutFlag = (fallback?: string) =>
  durationFlag("--job-timeout", "how long a job may compile", ["0.1s", "24d"], fallback);

export const timeLimitFlag = () =>
  durationFlag("--time-limit", "when to stop shrinking, and write the smallest module so far", ["0.1s", "24d"], "2m");

export const jobMemoryFlag = () =>
  new Option("--job-memory <size>", "the heap of each thread that compiles; weights are not in it")
    .argParser((text) => {
      if (byteSize(text) < byteSize("64M")) throw new InvalidArgumentError("Expected at least 64M.");
      return byteSize(text);
    })
    .default(byteSize("4G"), "4G");

export function label(text: string, earlier: Readonly<Record<string, string>> = {}): Record<string, string> {
  const [, key, value] = /^([\w./-]{1,64})=(.*)$/s.exec(text) ?? [];
  if (!key) throw new InvalidArgumentError("Expected KEY=VALUE, such as branch=main.");
  return { ...earlier, [key]: value };
}

export function httpUrl(text: string): string {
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

export const pluginFlag = () =>
  new Option("--plugin <file>", "add this module's ops, lowerings and passes; may be repeated").argParser(
    (file, earlier: string[] = []) => [...earlier, file],
  );

export const jsonFlag = (help: string) => new Option("--json", help);

export const reportFlag = () =>
  new Option(
    "--report <file>",
    "also write a report to this .html, .md, .xml, .json or .txt file; may be repeated",
  ).argParser((path, earlier: readonly string[] = []) => [...earlier, path]);

/** For the commands that end with a run. */
export function addReviewFlags(command: Command): Command {
  return command
    .addOption(reportFlag())
    .option("--expect <file>", "fail only if the outcomes are not those in this YAML file")
    .option("--update", "with --expect, write the outcomes to the file")
    .option("--subset", "with --expect, ignore the file's models that are not in this run");
}

function flagOf({ flag, help, flagHelp, type, choices, repeats, fallback }: OptionSpec): Option {
  const option = new Option(flag, flagHelp ?? help);
  if (choices) option.choices(choices);
  if (repeats) option.argParser((text, earlier?: string) => (earlier ? `${earlier},${text}` : text));
  return type === "boolean" ? option : option.default(fallback);
}

const SERVICES = ["serve", "worker"];
const COMMON_SETTINGS = ["store", "server", "threads"];

/** Lets `PASSMILL_MAX_UPLOAD` stand for `--max-upload`, and so on: for a service's flags, and for the common settings. */
export class SettableCommand extends Command {
  override createCommand(name?: string): Command {
    return new SettableCommand(name);
  }

  override addOption(option: Option): this {
    const variable = `PASSMILL_${option.name().replaceAll("-", "_").toUpperCase()}`;
    // Commander would take an empty variable for a value, and any value of a switch for "on".
    const isOff = (option.required ? /^$/ : /^(0|false|no|)$/i).test(process.env[variable] ?? "unset");
    if (!isOff && (SERVICES.includes(this.name()) || COMMON_SETTINGS.includes(option.name()))) option.env(variable);
    return super.addOption(option);
  }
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
