import { DictionaryAttr } from "../attributes.ts";
import { type Location, UNKNOWN_LOCATION } from "../location.ts";
import { Block, Operation, Region } from "../operation.ts";
import { parseDictionary } from "../parse/attributes.ts";
import { Scanner } from "../parse/scanner.ts";
import { Source } from "../parse/source.ts";
import { parseType } from "../parse/types.ts";
import { opNamed } from "../registry.ts";
import { noneType, type Type } from "../types.ts";
import { placeholderValue, type Value } from "../value.ts";
import type { ByteSource } from "../weights.ts";
import { type FlatIr, Tag } from "./format.ts";

/** What one decoding has built so far, by id. */
interface Built {
  /** Where each op's latest record is. */
  readonly records: Map<number, number>;
  readonly values: Map<number, readonly Value[]>;
  readonly blocks: Map<number, Block>;
  readonly early: { placeholder: Value; owner: number; index: number }[];
}

export class FlatDecoder {
  private readonly types: Type[] = [];
  private readonly dictionaries: DictionaryAttr[] = [];
  private at = 0;

  constructor(
    private readonly flat: FlatIr,
    private readonly weightSource: (name: string) => ByteSource,
  ) {}

  /** The root as of the last of `snapshots`, which are all of its snapshots so far, in order. Ops have their ids. */
  decode(snapshots: readonly number[]): Operation {
    const built: Built = { records: new Map(), values: new Map(), blocks: new Map(), early: [] };
    for (const start of snapshots) {
      this.at = start;
      this.index(built.records);
    }
    this.at = snapshots[snapshots.length - 1];
    const root = this.op(built);
    for (const { placeholder, owner, index } of built.early) {
      const value = built.values.get(owner)?.[index];
      if (!value) throw new Error(`the flat encoding uses value ${owner}#${index}, which it does not define`);
      placeholder.replaceUsesWith(value);
    }
    return root;
  }

  private next(): number {
    if (this.at >= this.flat.words.length) throw new Error("the flat encoding is cut short");
    return this.flat.words[this.at++];
  }

  private repeat<T>(item: () => T): T[] {
    const items: T[] = [];
    for (let count = this.next(); count > 0; count--) items.push(item());
    return items;
  }

  private skip(wordsEach: number): void {
    const count = this.next();
    this.at += count * wordsEach;
  }

  /** Notes where the op at `at`, and each op in it, is recorded. */
  private index(records: Map<number, number>): void {
    const { words, locations } = this.flat;
    records.set(words[this.at + 1], this.at);
    this.at += locations ? 7 : 4;
    this.skip(2);
    this.skip(1);
    this.skip(1);
    for (let regions = this.next(); regions > 0; regions--) {
      for (let blocks = this.next(); blocks > 0; blocks--) {
        this.at++;
        this.skip(1);
        for (let tag = this.next(); tag !== Tag.End; tag = this.next()) {
          this.at += tag === Tag.Kept ? 2 : -1;
          if (tag === Tag.Op) this.index(records);
        }
      }
    }
  }

  private op(built: Built): Operation {
    this.at++;
    const id = this.next();
    const definition = opNamed(this.flat.strings[this.next()]);
    const attributes = this.dictionary(this.next());
    const location = this.flat.locations ? this.location() : UNKNOWN_LOCATION;
    const operands = this.repeat(() => {
      const [owner, index] = [this.next(), this.next()];
      const value = built.values.get(owner)?.[index];
      if (value) return value;
      const placeholder = placeholderValue(noneType);
      built.early.push({ placeholder, owner, index });
      return placeholder;
    });
    const types = this.repeat(() => this.type(this.next()));
    const successors = this.repeat(() => blockWithId(built, this.next()));
    const regions = this.repeat(() => new Region(...this.repeat(() => this.block(built))));
    const op = new Operation(definition, operands, types, attributes, location, regions, successors);
    op.id = id;
    built.values.set(id, op.results);
    return op;
  }

  private block(built: Built): Block {
    const block = blockWithId(built, this.next());
    this.repeat(() => block.addArgument(this.type(this.next())));
    built.values.set(block.id, block.arguments);
    for (let tag = this.next(); tag !== Tag.End; tag = this.next()) {
      if (tag === Tag.Op) {
        this.at--;
        block.insert(this.op(built));
        continue;
      }
      const [first, count] = [this.next(), this.next()];
      const resume = this.at;
      for (let id = first; id < first + count; id++) {
        this.at = built.records.get(id) ?? this.flat.words.length;
        block.insert(this.op(built));
      }
      this.at = resume;
    }
    return block;
  }

  private location(): Location {
    const [text, line, column] = [this.flat.strings[this.next()], this.next(), this.next()];
    return line < 0 ? JSON.parse(text) : { kind: "file", file: text, line, column };
  }

  private scanner(index: number): Scanner {
    const scanner = new Scanner(Source.fromSpelling(this.flat.strings[index]));
    scanner.weightSource = this.weightSource;
    return scanner;
  }

  private type(index: number): Type {
    this.types[index] ??= parseType(this.scanner(index));
    return this.types[index];
  }

  private dictionary(index: number): DictionaryAttr {
    if (!this.dictionaries[index]) {
      const scanner = this.scanner(index);
      const { entries } = parseDictionary(scanner);
      this.dictionaries[index] = new DictionaryAttr(
        entries,
        JSON.parse(scanner.source.text.slice(scanner.pos) || "[]"),
      );
    }
    return this.dictionaries[index];
  }
}

function blockWithId({ blocks }: Built, id: number): Block {
  const block = blocks.get(id) ?? new Block();
  block.id = id;
  blocks.set(id, block);
  return block;
}
