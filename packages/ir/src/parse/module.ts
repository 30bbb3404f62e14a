/** The top level of a file: aliases, ops and trailing metadata. */

import { opaqueAttr, symbolsIn } from "../attributes.ts";
import { builtin, createModule, FILE_METADATA } from "../builtin.ts";
import { FORMAT_BYTES, foreignFormat } from "../foreign-formats.ts";
import { Block, type Operation, type Region } from "../operation.ts";
import type { WeightHandle } from "../weights.ts";
import { parseAttribute } from "./attributes.ts";
import { Char } from "./characters.ts";
import { blobsAhead, parseMetadata } from "./metadata.ts";
import { OpParser } from "./op-parser.ts";
import { Source } from "./source.ts";

export interface ParseOptions {
  /** Accept ops that no dialect defines. */
  readonly allowUnregistered?: boolean;
}

/** A function whose body was skipped, and is empty until `load` is called. */
export interface DeferredBody {
  readonly fn: Operation;
  /** About how many ops it has. */
  readonly size: number;
  /** The symbols that its body refers to. */
  readonly references: readonly string[];
  load(): void;
}

/** The module in the text, or a new one around its ops. Throws a DiagnosticError; does not verify. */
export function parseModule(text: Source | string, options: ParseOptions = {}): Operation {
  const source = typeof text === "string" ? Source.fromText(text) : text;
  return new ModuleParser(source, options).module();
}

/** As `parseModule`, but only skims the functions' bodies, so that several threads can each parse their own. */
export function parseModuleLazily(source: Source, options: ParseOptions = {}): [Operation, DeferredBody[]] {
  const parser = new ModuleParser(source, options);
  const skipped: (Omit<DeferredBody, "fn"> & { region: Region })[] = [];
  parser.deferBody = (parseBody, region) => {
    const start = parser.mark();
    skipped.push({ region, ...parser.skimRegion(), load: () => parser.resume(start, parseBody) });
  };
  const module = parser.module();
  parser.deferBody = undefined;
  const deferred: DeferredBody[] = [];
  for (const { region, ...body } of skipped) {
    if (region.op?.parent === module) deferred.push({ fn: region.op, ...body });
    else body.load();
  }
  return [module, deferred];
}

/**
 * Text with no symbol, comment or unmatched brace: plain runs, simple strings, and flat dictionaries. One match passes
 * over many lines in native code. Its repeats are bounded, since each takes room on the matcher's stack.
 */
const UNEVENTFUL = /(?:[^{}@"/]+|"[^"\\\n]*"|\{[^{}@"/]*(?:"[^"\\\n]*"[^{}@"/]*){0,32}\}){0,2048}/y;
const CHARACTERS_PER_OP = 120;

class ModuleParser extends OpParser {
  /** The aliases that hold symbols, which few files have. */
  private readonly aliasedSymbols = new Map<string, readonly string[]>();
  private blobs: ReadonlyMap<string, WeightHandle> | undefined = undefined;

  constructor(source: Source, { allowUnregistered = false }: ParseOptions) {
    super(source);
    this.allowUnregistered = allowUnregistered;
  }

  // As a closure in a field, V8 would allocate this among old objects, where it keeps a dead module from being freed.
  override blob(name: string): WeightHandle | undefined {
    this.blobs ??= blobsAhead(this);
    return this.blobs.get(name);
  }

  module(): Operation {
    this.checkFormat();
    const location = this.source.locate(this.pos);
    const top = new Block();
    let metadata: string | undefined;
    this.scope.openRegion();
    for (let next = this.peek(); next >= 0; next = this.peek()) {
      if (next === Char.Hash || next === Char.Bang) this.aliasDefinition();
      else if (this.sees("{-#")) metadata = parseMetadata(this).rest;
      else top.insert(this.op());
    }
    this.scope.closeRegion();
    this.resolveLocations();
    const { first } = top;
    const isExplicit = first && !first.next && builtin.module.is(first);
    if (isExplicit) first.detach();
    const module = isExplicit ? first : createModule(location, top);
    if (metadata) module.setAttribute(FILE_METADATA, opaqueAttr("#builtin.metadata", metadata));
    return module;
  }

  /** Skips `{ ... }` by matching braces, and notes the symbols in it. */
  skimRegion(): Pick<DeferredBody, "size" | "references"> {
    const start = this.pos;
    const references: string[] = [];
    this.expect("{");
    for (let depth = 1; depth > 0; ) {
      UNEVENTFUL.lastIndex = this.pos;
      UNEVENTFUL.test(this.source.text);
      this.pos = UNEVENTFUL.lastIndex;
      const code = this.peek();
      if (code < 0) this.fail("'{' is never closed", start);
      if (code === Char.At) references.push(this.symbol());
      else if (code === Char.Quote) this.skipString();
      else {
        depth += code === Char.LeftBrace ? 1 : code === Char.RightBrace ? -1 : 0;
        this.pos++;
      }
    }
    for (const [alias] of this.aliasedSymbols.size ? this.source.slice(start, this.pos).matchAll(/#[\w$.-]+/g) : []) {
      for (const name of this.aliasedSymbols.get(alias) ?? []) references.push(name);
    }
    return { size: Math.ceil((this.pos - start) / CHARACTERS_PER_OP), references };
  }

  resume(at: number, parse: () => void): void {
    this.pos = at;
    parse();
    this.resolveLocations();
  }

  private checkFormat(): void {
    const head = this.source.slice(0, FORMAT_BYTES);
    const format = foreignFormat(head);
    if (format) this.fail(`this is ${format.what}, not MLIR text`, 0, "wrong-format", format.remedy);
    if (head.startsWith("\xef\xbb\xbf")) this.pos = 3;
  }

  private aliasDefinition(): void {
    const at = this.pos++;
    const name = String.fromCharCode(this.codes[at]) + this.suffix();
    if (name.includes(".")) this.fail("an alias's name cannot hold a '.'", at);
    if (this.typeAliases.has(name) || this.attributeAliases.has(name)) this.fail(`${name} is defined twice`, at);
    this.expect("=");
    this.measureAlias(name, () => {
      if (name.startsWith("!")) {
        const type = this.type();
        this.typeAliases.set(name, type);
        return type;
      }
      const attribute = parseAttribute(this);
      this.attributeAliases.set(name, attribute);
      const symbols = symbolsIn(attribute);
      if (symbols.length) this.aliasedSymbols.set(name, symbols);
      return attribute;
    });
  }
}
