/** Writes one thread's part of a job's journal, as a hook of the pass manager. */

import { type DictionaryAttr, FlatEncoder, IdSpace, type Operation, OpTally, symbolName, Trait } from "@passmill/ir";
import type { PassHooks, PassRun, Program } from "@passmill/passes";
import { compress, packContainer } from "./container.ts";
import { type Change, JOURNAL_PART, type Part, REMOVED, type Row, UNCHANGED } from "./journal-format.ts";

interface Unit {
  readonly index: number;
  readonly space: IdSpace;
  name: number;
  ops: number;
}

const isFunction = (op: Operation): boolean => op.has(Trait.Function);

export class Recorder implements PassHooks {
  private readonly encoder: FlatEncoder | undefined;
  private readonly tally = new OpTally();
  private readonly units = new Map<Operation, Unit>();
  private unitCount = 0;
  private readonly passes: Part["passes"][number][] = [];
  private readonly rows: Row[] = [];
  private readonly names = new Map<string, number>();
  /** The module's attributes, and those of its ops that are not functions, as they were last recorded. */
  private outline: DictionaryAttr[] = [];

  constructor(
    private readonly thread: number,
    keepIr: boolean,
  ) {
    this.encoder = keepIr ? new FlatEncoder(false) : undefined;
  }

  /** The ops that this thread holds now. */
  get ops(): number {
    let total = 0;
    for (const unit of this.units.values()) total += unit.ops;
    return total;
  }

  /** Pass 0: the module as it was read. */
  read(program: Program, milliseconds: number): void {
    this.passes.push({ name: "read", text: "read", milliseconds, failed: false });
    this.record(program, { works: new Map(), edited: "module", failed: false });
  }

  after(run: PassRun, program: Program): void {
    const { step, milliseconds, failed } = run;
    this.passes.push({ name: step.pass.name, text: step.text, milliseconds, failed });
    this.record(program, run);
  }

  finish(): Uint8Array {
    const { words, strings } = this.encoder?.finish() ?? { words: new Int32Array(0), strings: [] };
    const part: Part = {
      thread: this.thread,
      passes: this.passes,
      rows: this.rows,
      names: [...this.names.keys()],
      strings,
    };
    return compress(packContainer(JOURNAL_PART, part, [new Uint8Array(words.buffer, 0, words.byteLength)]));
  }

  private record(program: Program, { works, edited, failed }: Pick<PassRun, "works" | "edited" | "failed">): void {
    const { module } = program;
    const pass = this.passes.length - 1;
    const add = (op: Operation, unit: Unit, change: Change): void => {
      const work = works.get(op);
      if (!work && change === UNCHANGED) return;
      const microseconds = Math.round(1000 * (work?.milliseconds ?? 0));
      const row = [pass, unit.index, unit.name, microseconds, change] as const;
      this.rows.push(work?.counters ? [...row, work.counters] : row);
    };
    // A pass that fails may leave IR half rewritten. What is kept then is the IR that it was given.
    const mayHaveChanged = (op: Operation): boolean =>
      !failed && (edited === "module" || works.get(op)?.edited === true);
    const rest = this.unit(module);
    add(
      module,
      rest,
      program.team.member === 0 && mayHaveChanged(module) && this.outlineChanged(module)
        ? this.snapshot(module, rest)
        : UNCHANGED,
    );
    for (const fn of program.ownFunctions()) {
      if (failed && !this.units.has(fn)) continue;
      const isNew = !this.units.has(fn);
      const unit = this.unit(fn);
      add(fn, unit, isNew || mayHaveChanged(fn) ? this.snapshot(fn, unit) : UNCHANGED);
    }
    if (failed || edited === "nothing") return;
    for (const [op, unit] of this.units) {
      if (op === module || (op.block && op.regions[0].blocks.length)) continue;
      add(op, unit, REMOVED);
      this.units.delete(op);
    }
  }

  /** Functions come and go in the module's block, and differently on each team, so its own marks cannot tell. */
  private outlineChanged(module: Operation): boolean {
    const old = this.outline;
    this.outline = [module, ...module.body.ops().filter((op) => !isFunction(op))].map((op) => op.attributes);
    return old.length !== this.outline.length || old.some((attributes, i) => attributes !== this.outline[i]);
  }

  private unit(op: Operation): Unit {
    let unit = this.units.get(op);
    if (!unit) {
      unit = { index: this.unitCount++, space: new IdSpace(), name: this.name(""), ops: 0 };
      this.units.set(op, unit);
    }
    return unit;
  }

  private snapshot(root: Operation, unit: Unit): Change {
    const { tally, encoder } = this;
    const skip = isFunction(root) ? undefined : isFunction;
    if (skip) root.touch();
    const start = encoder ? encoder.snapshot(root, unit.space, { skip, tally }) : this.countOnly(root, skip);
    const counts = tally.take();
    if (start === undefined) return UNCHANGED;
    if (!skip) unit.name = this.name(symbolName(root));
    const change = [start];
    unit.ops = 0;
    for (const [name, count] of counts) {
      change.push(this.name(name), count);
      unit.ops += count;
    }
    return change;
  }

  /** What the encoder's walk finds out, without the encoding: -1 if anything changed. */
  private countOnly(root: Operation, skip: typeof isFunction | undefined): number | undefined {
    let changed = false;
    const visit = (op: Operation): void => {
      changed ||= op.dirty;
      op.dirty = false;
      for (const region of op.regions) {
        for (const block of region.blocks) {
          changed ||= block.dirty;
          block.dirty = false;
          for (let inner = block.first; inner; inner = inner.next) {
            if (skip?.(inner)) continue;
            this.tally.add(inner.definition);
            visit(inner);
          }
        }
      }
    };
    visit(root);
    return changed ? -1 : undefined;
  }

  private name(text: string): number {
    let index = this.names.get(text);
    if (index === undefined) {
      index = this.names.size;
      this.names.set(text, index);
    }
    return index;
  }
}
