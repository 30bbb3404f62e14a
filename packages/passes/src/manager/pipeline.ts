/** Textual pipelines, as in `builtin.module(func.func(cse,canonicalize),inline{small-size=8})`. */

import { type Diagnostic, UNKNOWN_LOCATION } from "@passmill/ir";
import type { Pass } from "./pass.ts";

export interface Step {
  readonly pass: Pass;
  readonly options: Readonly<Record<string, unknown>>;
  /** Its spelling, with the options that were given. */
  readonly text: string;
  /** 0 for the top module, 1 for each module directly in it, and so on. */
  readonly depth: number;
}

/** A mistake in a pipeline's text. */
export class PipelineError extends Error {
  get diagnostic(): Diagnostic {
    const { message } = this;
    return { severity: "error", code: "bad-pipeline", fault: "input", message, location: UNKNOWN_LOCATION };
  }
}

const MAX_DEPTH = 16;

/** The passes in order. The outer `builtin.module(...)` may be left out, and so may `func.func(...)`. */
export function parsePipeline(text: string, passes: ReadonlyMap<string, Pass>): Step[] {
  const steps: Step[] = [];
  const add = (list: string, anchors: readonly string[]): void => {
    if (anchors.length > MAX_DEPTH) throw new PipelineError(`the pipeline nests deeper than ${MAX_DEPTH} levels`);
    for (const element of splitOutsideBrackets(list, /,/)) {
      const [, name, opener, inner] = /^([\w.-]+)\s*(?:([({])(.*)[)}])?$/s.exec(element) ?? [];
      if (!name) throw new PipelineError(`expected a pass's name, but found '${element}'`);
      const pass = passes.get(name);
      if (opener === "(") {
        if (!["builtin.module", "func.func", "any"].includes(name) || anchors.includes("func.func")) {
          throw new PipelineError(`passes cannot be nested under '${name}' here`);
        }
        add(inner, [...anchors, name]);
      } else if (!pass) {
        throw new PipelineError(`there is no pass named '${name}'; \`passmill opt --list-passes\` lists them`);
      } else if (pass.anchor === "module" && anchors.includes("func.func")) {
        throw new PipelineError(`'${name}' runs on a module, so it cannot be nested in func.func(...)`);
      } else {
        const depth = anchors.slice(1).filter((anchor) => anchor === "builtin.module").length;
        steps.push({ pass, options: parseOptions(pass, inner ?? ""), text: element, depth });
      }
    }
  };
  add(text, []);
  return steps;
}

function parseOptions(pass: Pass, text: string): Record<string, unknown> {
  const values = Object.fromEntries(Object.entries(pass.options).map(([name, { fallback }]) => [name, fallback]));
  for (const setting of splitOutsideBrackets(text, /\s/)) {
    const [, name, spelled = ""] = /^([^=]*)(?:=(.*))?$/s.exec(setting) ?? [];
    if (!Object.hasOwn(pass.options, name)) {
      const known = Object.keys(pass.options).join(", ") || "none";
      throw new PipelineError(`'${pass.name}' has no option '${name}' (it has: ${known})`);
    }
    values[name] = pass.options[name].parse(spelled.replace(/^(["'])(.*)\1$|^\{(.*)\}$/s, "$2$3"));
    if (values[name] === undefined) throw new PipelineError(`'${spelled}' is not a value for ${pass.name}'s '${name}'`);
  }
  return values;
}

const CLOSERS: Readonly<Record<string, string>> = { "(": ")", "{": "}", "[": "]", '"': '"', "'": "'" };

function splitOutsideBrackets(text: string, separator: RegExp): string[] {
  const parts = [""];
  const open: string[] = [];
  for (const character of text) {
    const closer = open.at(-1);
    if (character === closer) open.pop();
    else if (closer !== '"' && closer !== "'") {
      if (")}]".includes(character)) throw new PipelineError(`the pipeline has an unbalanced '${character}'`);
      if (Object.hasOwn(CLOSERS, character)) open.push(CLOSERS[character]);
    }
    if (!closer && separator.test(character)) parts.push("");
    else parts[parts.length - 1] += character;
  }
  if (open.length) throw new PipelineError(`the pipeline lacks a closing ${open.at(-1)}`);
  return parts.map((part) => part.trim()).filter(Boolean);
}
