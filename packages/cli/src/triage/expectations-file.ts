/** The file of `--expect`: each model's name, with `compiles` or the list of its blockers. */

import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Expectations, expectedName, type ModelResult } from "@passmill/triage";
import { alphabetical } from "@passmill/triage/words";
import { INFRASTRUCTURE_FAULT } from "@passmill/worker";
import {
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  Pair,
  parseDocument,
  Scalar,
  YAMLMap,
  YAMLSeq,
} from "yaml";
import { CommandError } from "../command-error.ts";

const VERSION = "1";
const COMPILES = "compiles";
const BLANK = `# What \`passmill compile --expect\` expects of each model. \`--update\` rewrites this file, and keeps comments.
version: ${VERSION}
models:
`;
const BLOCKER = /^[a-z]+(-[a-z0-9]+)*( .+)?$/s;

export class ExpectationsFile {
  readonly expectations: Expectations;
  private readonly text: string;
  private readonly document: Document;
  private readonly lines = new LineCounter();
  private readonly pairs = new Map<string, Pair>();

  constructor(
    readonly path: string,
    mayBeNew: boolean,
  ) {
    if (!/\.ya?ml$/i.test(path)) throw new CommandError(`--expect ${path}: the name must end in .yaml or .yml`);
    if (!mayBeNew && !existsSync(path)) throw new CommandError(`there is no file ${path}; add --update to write it`);
    this.text = existsSync(path) ? new TextDecoder().decode(readFileSync(path)) : "";
    if (/[\0\ufffd]/.test(this.text)) throw new CommandError(`${path} is not UTF-8 text; save it as UTF-8`);
    if (/^<{7} /m.test(this.text))
      throw new CommandError(`${path} has an unresolved merge conflict: take either side, and run with --update`);
    // Every scalar is text, so a model may be called 1.10 or `no`. The library's own check of keys is quadratic.
    const options = { schema: "failsafe", uniqueKeys: false, lineCounter: this.lines, prettyErrors: false };
    const source = this.text.replace(/\r\n?/g, "\n");
    this.document = parseDocument(source.trim() || !mayBeNew ? source : BLANK, options);
    const [error] = this.document.errors;
    if (error) this.refuse(error.pos[0], error.message);
    this.expectations = this.read();
  }

  /** Writes these outcomes, and keeps the other models only if `isSubset`. Returns whether the file changed. */
  update(models: readonly ModelResult[], isSubset: boolean): boolean {
    const pairs = new Map(isSubset ? this.pairs : []);
    for (const { name, blockers } of models) {
      const key = expectedName(name);
      const pair = this.pairs.get(key) ?? new Pair<unknown, unknown>(new Scalar(key));
      if (this.expectations.get(key)?.join("\n") !== blockers.join("\n")) pair.value = nodeOf(blockers, pair.value);
      pairs.set(key, pair);
    }
    const map = new YAMLMap();
    map.items = [...pairs].sort(([a], [b]) => alphabetical(a, b)).map(([, pair]) => pair);
    const old = this.document.get("models", true);
    if (isMap(old)) map.comment = old.comment;
    this.document.set("models", map);
    const plain = this.document.toString({ lineWidth: 0 });
    const text = this.text.includes("\r\n") ? plain.replaceAll("\n", "\r\n") : plain;
    if (text === this.text) return false;
    mkdirSync(dirname(this.path), { recursive: true });
    const target = existsSync(this.path) ? realpathSync(this.path) : this.path;
    writeFileSync(`${target}.${process.pid}.tmp`, text);
    renameSync(`${target}.${process.pid}.tmp`, target);
    return true;
  }

  private read(): Expectations {
    const { contents } = this.document;
    const fields = isMap(contents) ? contents.items.map(({ key }) => `${key}`).sort() : [];
    const version = this.document.get("version", true);
    if (isScalar(version) && version.value !== VERSION)
      this.refuse(version, `the file has version ${version}, and this Passmill reads ${VERSION}`);
    if (fields.join() !== "models,version") this.refuse(0, "expected the fields `version` and `models`, and no other");
    const models = this.document.get("models", true);
    if (isScalar(models) && !models.value) return new Map();
    if (!isMap(models)) this.refuse(models, "`models` must map each name to `compiles` or a list of blockers");
    // The parser gives the first model's comment to the map, where it would stay as the models are sorted.
    const first = models.items[0]?.key;
    if (isScalar(first)) first.commentBefore ??= models.commentBefore;
    return new Map(
      models.items.map((pair) => {
        if (!isScalar(pair.key)) this.refuse(pair.key, "expected a model's name");
        const name = expectedName(`${pair.key}`);
        if (this.pairs.has(name)) this.refuse(pair.key, `'${name}' is listed twice`);
        this.pairs.set(name, pair);
        return [name, this.blockersOf(pair)];
      }),
    );
  }

  private blockersOf({ key, value }: Pair): string[] {
    if (isScalar(value) && value.value === COMPILES) return [];
    if (!isSeq(value) || !value.items.length)
      this.refuse(key, `'${key}' must have \`${COMPILES}\` or a list of blockers`);
    const blockers = value.items.map((item) => {
      if (!isScalar(item) || !BLOCKER.test(`${item}`))
        this.refuse(item, "expected a blocker, such as `strings` or `no-lowering tf.Betainc`");
      if (item.value === INFRASTRUCTURE_FAULT) this.refuse(item, "a fault of the machine cannot be expected");
      return `${item}`;
    });
    return [...new Set(blockers)].sort();
  }

  /** `place` is a node or an offset. */
  private refuse(place: unknown, message: string): never {
    const offset = typeof place === "number" ? place : (isNode(place) && place.range?.[0]) || 0;
    const { line, col } = this.lines.linePos(offset);
    throw new CommandError(`${this.path}:${line}:${col}: ${message}`);
  }
}

/** A blocker that stays keeps its comment. The comments on those that have gone go with them. */
function nodeOf(blockers: readonly string[], old: unknown): Scalar | YAMLSeq {
  if (!blockers.length) return new Scalar(COMPILES);
  const kept = new Map(isSeq(old) ? old.items.map((item) => [`${item}`, item]) : []);
  const list = new YAMLSeq();
  list.items = blockers.map((blocker) => kept.get(blocker) ?? new Scalar(blocker));
  if (isSeq(old)) Object.assign(list, { comment: old.comment, commentBefore: old.commentBefore });
  return list;
}
