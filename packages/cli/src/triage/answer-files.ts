/** Writes a report or a comparison to files and to stdout. */

import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, extname, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { type Answer, pageOf, type ReportFormat, render } from "@passmill/triage";
import { CommandError } from "../command-error.ts";
import { identityAt } from "../compile/inputs.ts";
import { pageText } from "../terminal/pages.ts";
import { print } from "../terminal/stdout.ts";

type Format = ReportFormat | "table";

export interface AnswerFlags {
  readonly format: Format;
  readonly json?: boolean;
  readonly report?: readonly string[];
}

const FORMATS: ReadonlyMap<string, Format> = new Map([
  [".html", "html"],
  [".md", "markdown"],
  [".xml", "junit"],
  [".json", "json"],
  [".txt", "table"],
]);

const textOf = (answer: Answer, format: Format): string =>
  format === "table" ? pageText(pageOf(answer)) : render(answer, format);

export function requireNotInput(flag: string, path: string, inputs: readonly string[]): void {
  const identity = identityAt(path);
  const input = inputs.find((it) => resolve(it) === resolve(path) || (identity && identityAt(it) === identity));
  if (input) throw new CommandError(`${flag} ${path} would replace ${input}, which this command reads`);
}

export class AnswerFiles {
  private readonly files: readonly (readonly [path: string, format: Format])[];

  /** Refuses, before any work is done, a file that it could not write or that is one of `inputs`. */
  constructor(paths: readonly string[] = [], inputs: readonly string[] = []) {
    this.files = paths.map((path) => {
      const format = FORMATS.get(extname(path).toLowerCase());
      if (!format)
        throw new CommandError(`--report ${path}: the name must end in one of ${[...FORMATS.keys()].join(", ")}`);
      if (statSync(path, { throwIfNoEntry: false })?.isDirectory())
        throw new CommandError(`--report takes a file, and ${path} is a folder`);
      requireNotInput("--report", path, inputs);
      return [path, format];
    });
  }

  write(answer: Answer): void {
    for (const [path, format] of this.files) {
      const text = textOf(answer, format);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, format === "table" ? stripVTControlCharacters(text) : text);
    }
  }
}

export async function printAnswer(answer: Answer, { format, json }: AnswerFlags): Promise<void> {
  await print(textOf(answer, json ? "json" : format));
}
