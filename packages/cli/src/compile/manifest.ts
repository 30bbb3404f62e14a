/** A manifest: a zoo's models with their options, in YAML or in JSON, which YAML includes. */

import { readFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { staysInside } from "@passmill/store";
import type { CompileOptions } from "@passmill/worker";
import { OPTION_SPECS, type OptionSpec } from "@passmill/worker/options";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { CommandError } from "../command-error.ts";
import { findModels, type Model } from "./inputs.ts";

export interface Listed {
  readonly model: Model;
  readonly options: Partial<CompileOptions>;
}

const SPECS = new Map<string, OptionSpec>(Object.entries(OPTION_SPECS));
const OPTION_NAMES = [...SPECS.keys()];
const SMALLEST = "start it with `models:`, and then a line such as `- path: bert` for each model";
/** How many mistakes are reported at once. */
const MAX_MISTAKES = 20;

/** Throws a `CommandError` that lists the mistakes, each with its line. */
export function readManifest(file: string, skipped: readonly string[]): Listed[] {
  const reader = new ManifestReader(file, skipped);
  const listed = reader.read();
  const { mistakes } = reader;
  if (mistakes.length === 0) return listed;
  const heading = mistakes.length > 1 ? [`${file} has ${mistakes.length} mistakes`] : [];
  throw new CommandError([...heading, ...mistakes.slice(0, MAX_MISTAKES)].join("\n"));
}

class ManifestReader {
  readonly mistakes: string[] = [];
  private readonly lines = new LineCounter();
  private readonly source: string;
  private readonly document: Document;
  /** Where each name was first given. */
  private readonly names = new Map<string, unknown>();

  constructor(
    private readonly file: string,
    private readonly skipped: readonly string[],
  ) {
    this.source = new TextDecoder().decode(readFileSync(file)).replace(/\r\n?/g, "\n");
    this.document = parseDocument(this.source, { lineCounter: this.lines, prettyErrors: false });
  }

  read(): Listed[] {
    const { errors, contents } = this.document;
    const undecoded = this.source.search(/[\0\ufffd]/);
    if (undecoded >= 0) return this.mistake(undecoded, "this is not UTF-8 text; save the file as UTF-8");
    if (errors.length) {
      const [{ pos, message, code }] = errors;
      if (code === "MULTIPLE_DOCS")
        return this.mistake(pos[0], "a second document starts here; keep one `models` list");
      const hint = /\w\[/.test(this.source.slice(Math.max(0, pos[0] - 1), pos[1] + 1))
        ? "; quote a value that has [ in it"
        : "";
      return this.mistake(pos[0], `${message}${hint}`);
    }
    if (!isMap(contents)) return this.mistake(contents, `this is not a manifest; ${SMALLEST}`);
    const top = this.fields(contents, ["models", "defaults", "$schema"]);
    const defaults = top.has("defaults") ? this.options(this.fields(top.get("defaults"), OPTION_NAMES)) : {};
    const models = top.get("models");
    if (!isSeq(models) || models.items.length === 0) return this.mistake(models, `no models are listed; ${SMALLEST}`);
    return models.items.flatMap((item) => this.entry(this.resolved(item), defaults));
  }

  private entry(node: unknown, defaults: Partial<CompileOptions>): Listed[] {
    const fields = isScalar(node) ? new Map([["path", node]]) : this.fields(node, ["path", "name", ...OPTION_NAMES]);
    const options = { ...defaults, ...this.options(fields) };
    if (!fields.has("path")) return this.mistake(node, "this model has no path; add `path:`, relative to the manifest");
    const path = this.text(fields.get("path"), "path");
    const name = fields.has("name") ? this.text(fields.get("name"), "name") : undefined;
    if (path === undefined) return [];
    if (name !== undefined && !staysInside(name)) {
      return this.mistake(
        fields.get("name"),
        `'${name}' is not a path inside the output folder; write one like text/bert`,
      );
    }
    const place = isAbsolute(path) ? path : join(dirname(this.file), path);
    let models: Model[];
    try {
      models = findModels([place], this.skipped);
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      return this.mistake(fields.get("path"), `${error.message}; a path is relative to the manifest, with / in it`);
    }
    return models.flatMap((found) => {
      const model =
        name === undefined ? found : { ...found, name: found.path === place ? name : `${name}/${found.name}` };
      const first = this.names.get(model.name);
      this.names.set(model.name, first ?? node);
      if (!first) return { model, options };
      return this.mistake(
        node,
        `line ${this.position(first).line} has the name '${model.name}' too; give one a \`name\``,
      );
    });
  }

  private options(fields: ReadonlyMap<string, unknown>): Partial<CompileOptions> {
    const entries = [...fields].flatMap(([name, node]) => {
      const spec = SPECS.get(name);
      const value = spec && this.option(node, name, spec);
      return value === undefined ? [] : [[name, value]];
    });
    return Object.fromEntries(entries);
  }

  private option(node: unknown, name: string, { type, choices, repeats }: OptionSpec): string | boolean | undefined {
    if (type === "boolean") {
      if (isScalar(node) && typeof node.value === "boolean") return node.value;
      this.mistake(node, `\`${name}\` must be true or false`);
      return undefined;
    }
    if (repeats && isSeq(node) && node.items.length) {
      return node.items.map((item) => this.text(this.resolved(item), name)).join(",");
    }
    const value = this.text(node, name);
    if (value !== undefined && choices && !choices.includes(value)) {
      this.mistake(node, `\`${name}\` cannot be '${value}'; write ${choices.join(" or ")}`);
    }
    return value;
  }

  private text(node: unknown, name: string): string | undefined {
    if (isScalar(node) && typeof node.value === "string" && node.value) return node.value;
    const spec = SPECS.get(name);
    if (!isScalar(node)) this.mistake(node, `\`${name}\` must be text${spec ? `, as for ${spec.flag}` : ""}`);
    else if (node.value === null || node.value === "")
      this.mistake(node, `\`${name}\` is empty; fill it in or remove it`);
    else this.mistake(node, `\`${name}\` must be text; put ${node.source} in quotes`);
    return undefined;
  }

  /** A mapping's values by key, with those that `<<` merges into it. */
  private fields(node: unknown, allowed: readonly string[], merging: readonly unknown[] = []): Map<string, unknown> {
    if (!isMap(node) || merging.includes(node)) {
      this.mistake(node, `expected \`KEY: VALUE\` lines, with keys among: ${allowed.join(", ")}`);
      return new Map();
    }
    const merged: [string, unknown][] = [];
    const own: [string, unknown][] = [];
    for (const { key, value } of node.items) {
      const name = `${key}`;
      const resolved = this.resolved(value);
      if (name === "<<") {
        const sources = isSeq(resolved) ? resolved.items.toReversed().map((item) => this.resolved(item)) : [resolved];
        for (const source of sources) merged.push(...this.fields(source, allowed, [...merging, node]));
      } else if (allowed.includes(name)) own.push([name, resolved]);
      else this.mistake(key, `there is no key '${name}' here; write one of: ${allowed.join(", ")}`);
    }
    return new Map([...merged, ...own]);
  }

  private resolved(node: unknown): unknown {
    return isAlias(node) ? (node.resolve(this.document) ?? node) : node;
  }

  private position(at: unknown): { line: number; col: number } {
    return this.lines.linePos(typeof at === "number" ? at : isNode(at) ? (at.range?.[0] ?? 0) : 0);
  }

  /** `at` is a node or an offset. Returns no models. */
  private mistake(at: unknown, message: string): [] {
    const { line, col } = this.position(at);
    this.mistakes.push(`${this.file}:${line}:${col}: ${message}`);
    return [];
  }
}
