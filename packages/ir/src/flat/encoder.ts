import { type DictionaryAttr, visitAttributes } from "../attributes.ts";
import type { Location } from "../location.ts";
import type { Block, Operation } from "../operation.ts";
import type { OpTally } from "../tally.ts";
import type { Type } from "../types.ts";
import type { ByteSource } from "../weights.ts";
import { withoutWeights } from "./elision.ts";
import { type FlatIr, Tag } from "./format.ts";

/** The ids of one root, such as a function, across its snapshots. */
export class IdSpace {
  last = 0;
}

export interface SnapshotOptions {
  /** Ops that are left out, with all that they hold. */
  readonly skip?: (op: Operation) => boolean;
  /** Counts the ops inside the root, which saves a walk. */
  readonly tally?: OpTally;
}

/** Writes snapshots one after another, with one table of strings for all of them. */
export class FlatEncoder {
  /** Where the weights of a whole encoding are. */
  readonly sources = new Set<ByteSource>();
  private words = new Int32Array(1 << 8);
  private length = 0;
  private readonly strings: string[] = [];
  private readonly stringIndices = new Map<string, number>();
  private readonly dictionaries = new Map<DictionaryAttr, number>();
  private readonly typeIndices = new Map<Type, number>();
  private space = new IdSpace();
  private options: SnapshotOptions = {};
  private changed = false;

  /** A `whole` encoding has locations and weights. Any other is only for printing, with its weights elided. */
  constructor(private readonly whole: boolean) {}

  /** Where the root's snapshot starts, or undefined if nothing has changed since its last one. */
  snapshot(root: Operation, space: IdSpace, options: SnapshotOptions = {}): number | undefined {
    const start = this.length;
    this.space = space;
    this.options = options;
    this.changed = false;
    this.op(root);
    if (this.changed) return start;
    this.length = start;
    return undefined;
  }

  finish(): FlatIr {
    return { words: this.words.subarray(0, this.length), strings: this.strings, locations: this.whole };
  }

  private op(op: Operation): void {
    const { operands, results, successors, regions, definition } = op;
    const id = this.id(op);
    this.changed ||= op.dirty;
    op.dirty = false;
    const words = this.reserve(12 + 2 * operands.length + results.length + successors.length);
    let at = this.length;
    words[at++] = Tag.Op;
    words[at++] = id;
    words[at++] = this.string(definition.name);
    words[at++] = this.dictionary(op.attributes);
    if (this.whole) {
      words.set(this.location(op.location), at);
      at += 3;
    }
    words[at++] = operands.length;
    for (let i = 0; i < operands.length; i++) {
      const value = operands[i];
      const owner = value.op ?? value.argumentOf;
      words[at++] = owner ? this.id(owner) : 0;
      words[at++] = value.index;
    }
    words[at++] = results.length;
    for (let i = 0; i < results.length; i++) words[at++] = this.type(results[i].type);
    words[at++] = successors.length;
    for (let i = 0; i < successors.length; i++) words[at++] = this.id(successors[i]);
    words[at++] = regions.length;
    this.length = at;
    for (let i = 0; i < regions.length; i++) {
      const { blocks } = regions[i];
      this.push(blocks.length);
      for (let j = 0; j < blocks.length; j++) this.block(blocks[j]);
    }
  }

  private block(block: Block): void {
    const { space } = this;
    const { skip, tally } = this.options;
    this.push(this.id(block));
    this.changed ||= block.dirty;
    block.dirty = false;
    this.push(block.arguments.length);
    for (let i = 0; i < block.arguments.length; i++) this.push(this.type(block.arguments[i].type));
    // The id that would extend the run of kept ops which ends the words, or 0.
    let following = 0;
    for (let op = block.first; op; op = op.next) {
      if (skip?.(op)) continue;
      tally?.add(op.definition);
      if (op.dirty || op.idSpace !== space || op.regions.length) {
        this.op(op);
        following = 0;
      } else if (op.id === following++) {
        this.words[this.length - 1]++;
      } else {
        this.push(Tag.Kept);
        this.push(op.id);
        this.push(1);
        following = op.id + 1;
      }
    }
    this.push(Tag.End);
  }

  /** An op or block that is new, or was moved here from another root, gets its id when it is first met. */
  private id(owner: Operation | Block): number {
    if (owner.idSpace !== this.space) {
      owner.idSpace = this.space;
      owner.id = ++this.space.last;
      owner.dirty = true;
    }
    return owner.id;
  }

  private location(location: Location): [number, number, number] {
    const fits = location.kind === "file" && (location.line | location.column) >= 0 && location.column < 2 ** 31;
    return fits
      ? [this.string(location.file), location.line, location.column]
      : [this.string(JSON.stringify(location)), -1, 0];
  }

  private type(type: Type): number {
    let index = this.typeIndices.get(type);
    if (index === undefined) {
      index = this.strings.push(type.text) - 1;
      this.typeIndices.set(type, index);
    }
    return index;
  }

  /** Spelled as the dictionary, then a JSON list of the names that were written as properties, if any. */
  private dictionary(dictionary: DictionaryAttr): number {
    let index = this.dictionaries.get(dictionary);
    if (index === undefined) {
      const { text, properties } = this.whole ? dictionary : withoutWeights(dictionary);
      index = this.string(properties.length ? text + JSON.stringify(properties) : text);
      this.dictionaries.set(dictionary, index);
      if (this.whole) {
        visitAttributes(dictionary, (it) => {
          if (it.kind === "dense" && it.handle) this.sources.add(it.handle.source);
        });
      }
    }
    return index;
  }

  private string(text: string): number {
    let index = this.stringIndices.get(text);
    if (index === undefined) {
      index = this.strings.push(text) - 1;
      this.stringIndices.set(text, index);
    }
    return index;
  }

  private push(word: number): void {
    this.reserve(1)[this.length++] = word;
  }

  private reserve(count: number): Int32Array {
    if (this.length + count > this.words.length) {
      const grown = new Int32Array(2 * (this.length + count));
      grown.set(this.words);
      this.words = grown;
    }
    return this.words;
  }
}
