/**
 * Carries replaced values through calls, branches, loops and scopes, in functional and region form.
 *
 * Each function is walked once, forwards. The cargo rewrites ordinary ops and plans what crosses each op with a
 * `flow`; the carrier does the rest. While a body is walked its parts are placeholders, and its op is rewired only
 * afterwards, so analyses that look outwards always see positions that agree.
 */

import { tf } from "@passmill/dialects";
import {
  Block,
  calleesOf,
  invalid,
  isPublic,
  type Operation,
  placeholderValue,
  setCallees,
  setPublic,
  signatureOf,
  Trait,
  type Type,
  typesOf,
  unsupported,
  type Value,
} from "@passmill/ir";
import { passedOperands } from "../analysis/flow.ts";
import { holdsOp } from "../analysis/nesting.ts";
import type { Program } from "../manager/program.ts";
import { type Request, type Specializing, specialize } from "../manager/specialize.ts";
import type { Cargo, Crossing, Slots } from "./cargo.ts";
import { Replacements } from "./replacements.ts";
import { spreadArguments, spreadOperands, spreadResults, spreadSignature } from "./rewiring.ts";

type Forms<Form> = readonly (Form | null)[];

/** All that a callee relies on. With no `outputs`, it chooses them and answers with their forms. */
interface Contract<Form> {
  readonly inputs: Forms<Form>;
  readonly outputs: Forms<Form> | undefined;
}

/** Undefined from a function that was refused. */
type Outcome<Form> = Forms<Form> | undefined;
type Steps<Form, Result = void> = Specializing<Contract<Form>, Outcome<Form>, Result>;
type Parts = (readonly Value[] | undefined)[];

export interface Carriage<Item, Form> {
  /** Do as TensorFlow's passes do, which includes rewriting the callees of branches and loops in place. */
  readonly asTensorFlow: boolean;
  /** Hide a public function that is called with nothing to carry, as two of TensorFlow's passes do. */
  readonly hidesCallees?: boolean;
  /** Give each call a copy of its callee, and leave the original. */
  readonly keepsOriginals?: boolean;
  /** Undefined leaves the function as it is. */
  cargo(fn: Operation, values: Replacements<Item>, isSpecialized: boolean): Cargo<Item, Form> | undefined;
}

/** *Collective.* Rewrites every function. */
export function carry<Item, Form>(program: Program, carriage: Carriage<Item, Form>): void {
  specialize<Contract<Form>, Outcome<Form>>(
    program,
    (fn, contract) => new Carrier(program, carriage, fn).run(contract),
    carriage.keepsOriginals,
  );
}

/** *Collective.* Whether any op in any function passes `test`. */
export function anyOp(program: Program, test: (op: Operation) => boolean): boolean {
  return program.team.exchange(program.ownFunctions().some((fn) => holdsOp(fn, test))).includes(true);
}

/** *Collective.* Whether any member has met an error, after which none may go on to another round of carrying. */
export function hasFailed(program: Program): boolean {
  return program.team.exchange(program.hasErrors).includes(true);
}

/** Whether the op's results are just what its bodies give, so that the carrier can add to them. */
export function isCrossable(op: Operation): boolean {
  const kind = op.definition.flow?.kind;
  if (kind !== "scope") return kind !== undefined;
  const blocks = op.regions[0]?.blocks ?? [];
  return blocks.length === 1 && !op.operands.length && blocks[0].last?.operands.length === op.results.length;
}

/** Only a value of a dialect's own type is ever replaced. */
function hasHandle(values: readonly Value[]): boolean {
  for (let i = 0; i < values.length; i++) if (values[i].element.kind === "dialect") return true;
  return false;
}

function formsOf<Form>(slots: Slots<unknown, Form>): Forms<Form> {
  return Array.from(slots, (slot) => slot?.form ?? null);
}

function partTypes(slots: Slots<unknown, unknown>): (readonly Type[] | undefined)[] {
  return Array.from(slots, (slot) => slot?.types);
}

class Carrier<Item, Form> {
  private readonly values: Replacements<Item>;
  private cargo: Cargo<Item, Form> | undefined = undefined;
  /** Calls whose callees have not been asked for yet. They go in one batch, so that they run side by side. */
  private unsent: { readonly op: Operation; readonly requests: readonly Request<Contract<Form>>[] }[] = [];
  /** The results of ops that were refused, whose users have nothing to add. */
  private readonly spoiled = new Set<Value>();
  private failed = false;

  constructor(
    private readonly program: Program,
    private readonly carriage: Carriage<Item, Form>,
    private readonly fn: Operation,
  ) {
    this.values = new Replacements(carriage.asTensorFlow);
  }

  *run(contract: Contract<Form> | undefined): Steps<Form, Outcome<Form>> {
    const { fn } = this;
    const { body } = fn;
    this.values.rewriter.before(body.first ?? fn).atStart(body);
    this.attempt(fn, () => {
      this.cargo = this.carriage.cargo(fn, this.values, contract !== undefined);
      if (contract && fn.regions[0].blocks.length > 1) {
        unsupported("several-blocks", "has several blocks", "Write its branches as tf.If, tf.Case or tf.While.");
      }
    });
    const { cargo } = this;
    const inputs = contract?.inputs.map((form, i) => (form ? cargo?.slot(form, body.arguments[i]) : undefined)) ?? [];
    const standIns = this.open(body, inputs);
    for (const block of fn.regions[0].blocks) yield* this.walk(block);
    let outputs: Slots<Item, Form> = [];
    if (cargo && !this.failed) {
      this.attempt(body.terminator, () => {
        const given = contract?.outputs?.map((form) => (form ? cargo.slot(form, undefined) : undefined));
        outputs = given ?? (contract ? this.join(fn, [body]) : []);
        this.values.rewriter.before(body.terminator);
        cargo.finish?.();
        const before = typesOf(body.terminator.operands);
        spreadOperands(body.terminator, 0, this.pack(body.terminator, body.terminator.operands, outputs));
        this.close(body, inputs, standIns);
        if (contract || body.terminator.operands.some(({ type }, i) => type !== before[i])) {
          spreadSignature(fn, partTypes(inputs), partTypes(outputs));
        }
      });
    }
    yield* this.send();
    if (!this.failed) return formsOf(outputs);
    // What is left refers to ops that are gone. The pass has failed, but whatever records it must not trip.
    fn.regions[0].clear();
    fn.regions[0].append(new Block(signatureOf(fn).inputs));
    return undefined;
  }

  /** Rewrites the block's ops, all but a terminator that leaves it. */
  private *walk(block: Block): Steps<Form> {
    for (let op = block.first, next = op; op; op = next) {
      next = op.next;
      if (this.failed && op.operands.some((operand) => this.spoiled.has(operand))) this.spoil(op);
      else if (op.definition.flow && isCrossable(op)) yield* this.cross(op);
      else {
        if (this.cargo && (next || !op.has(Trait.Terminator) || !this.isExit(op))) this.visit(op, this.cargo);
        for (const region of op.regions) for (const inner of region.blocks) yield* this.walk(inner);
      }
    }
  }

  private isExit({ block, parent }: Operation): boolean {
    return parent === this.fn ? block === this.fn.body : parent !== undefined && isCrossable(parent);
  }

  private visit(op: Operation, cargo: Cargo<Item, Form>): void {
    const { values } = this;
    if (!values.asTensorFlow && !hasHandle(op.operands) && !hasHandle(op.results)) return;
    values.rewriter.before(op);
    this.attempt(op, () => {
      if (cargo.rewrite(op)) return;
      const isDropped = cargo.dropsIdentities && (tf.Identity.is(op) || tf.IdentityN.is(op));
      if (!isDropped && !op.operands.some((operand) => values.itemOf(operand))) return;
      if (op.has(Trait.Identity) || tf.Cast.is(op)) {
        if (tf.Cast.is(op) && op.result.element.kind !== "dialect")
          invalid(`cannot make ${op.result.type.text} of a handle`);
        values.replace(op, ...op.operands.map((operand) => values.itemOf(operand) ?? operand));
      } else this.pack(op, op.operands, []);
    });
  }

  private *cross(op: Operation): Steps<Form> {
    const { values, cargo } = this;
    const passed = passedOperands(op);
    let crossing: Crossing<Item, Form> = { inputs: [], outputs: [] };
    let operands: Parts = [];
    values.rewriter.before(op);
    const isPlanned = this.attempt(op, () => {
      const items = passed.map((operand) => values.itemOf(operand));
      crossing = cargo?.plan(op, items) ?? crossing;
      operands = this.pack(op, passed, crossing.inputs);
    });
    if (!isPlanned) return;
    const outputs = yield* op.regions.length ? this.crossRegions(op, crossing) : this.crossCallees(op, crossing);
    if (!outputs || this.failed) return this.spoil(op);
    this.attempt(op, () => {
      spreadOperands(op, op.operands.length - passed.length, operands);
      values.rewriter.before(op);
      if (crossing.inputs.some(Boolean) || outputs.some(Boolean)) this.receive(op, crossing, outputs);
      values.rewriter.after(op);
      crossing.finish?.();
    });
  }

  private *crossRegions(op: Operation, crossing: Crossing<Item, Form>): Steps<Form, Slots<Item, Form> | undefined> {
    const kind = op.definition.flow?.kind;
    const blocks = op.regions.map((region) => region.entry);
    const standIns: Parts[] = [];
    const yields: Parts[] = [];
    let { outputs } = crossing;
    const leave = (block: Block, i: number): void => {
      const { terminator } = block;
      const given = terminator.operands.slice(kind === "loop" && i === 0 ? 1 : 0);
      this.values.rewriter.before(terminator);
      // A condition may pass its arguments on, after the predicate.
      if (kind === "loop" && i === 0 && !given.length) yields[i] = [];
      else if (!this.failed) this.attempt(op, () => yields.push(this.pack(terminator, given, outputs ?? [], kind)));
    };
    for (const [i, block] of blocks.entries()) {
      crossing.enter?.();
      standIns.push(this.open(block, crossing.inputs));
      yield* this.walk(block);
      if (outputs) leave(block, i);
    }
    if (!outputs && !this.failed) {
      this.attempt(op, () => {
        outputs = this.join(op, blocks);
      });
      blocks.forEach(leave);
    }
    if (this.failed) return undefined;
    blocks.forEach((block, i) => {
      spreadOperands(block.terminator, kind === "loop" && i === 0 ? 1 : 0, yields[i]);
      this.close(block, crossing.inputs, standIns[i]);
    });
    // A scope's results are its terminator's operands, whatever their types.
    return kind === "scope" ? outputs?.map((it, i) => it && { ...it, types: typesOf(yields[0][i] ?? []) }) : outputs;
  }

  private *crossCallees(op: Operation, crossing: Crossing<Item, Form>): Steps<Form, Slots<Item, Form> | undefined> {
    const kind = op.definition.flow?.kind;
    const inputs = formsOf(crossing.inputs);
    const requests = calleesOf(op).map((callee, i): Request<Contract<Form>> => {
      const outputs = kind === "loop" && i === 0 ? [] : crossing.outputs && formsOf(crossing.outputs);
      const key = inputs.some(Boolean) || !outputs || outputs.some(Boolean) ? { inputs, outputs } : undefined;
      return { callee, key, inPlace: this.carriage.asTensorFlow && kind !== "call" };
    });
    const callee = this.carriage.hidesCallees && this.cargo && this.program.symbols.function(requests[0].callee);
    if (callee && kind === "call" && !requests[0].key && isPublic(callee)) setPublic(callee, false);
    this.unsent.push({ op, requests });
    if (crossing.outputs) return crossing.outputs;
    const outcomes = yield* this.send();
    let outputs: Slots<Item, Form> | undefined;
    if (this.failed) return undefined;
    this.attempt(op, () => {
      outputs = op.results.map((_, i) => this.cargo?.joiner?.forms(outcomes.map((forms) => forms?.[i] ?? null)));
    });
    return outputs;
  }

  /** Asks for the callees of the unsent calls, and returns the outcomes for the last of those calls. */
  private *send(): Steps<Form, Outcome<Form>[]> {
    const calls = this.unsent;
    if (!calls.length) return [];
    this.unsent = [];
    const answers = yield calls.flatMap(({ requests }) => requests);
    let outcomes: Outcome<Form>[] = [];
    let next = 0;
    for (const { op, requests } of calls) {
      const own = answers.slice(next, next + requests.length);
      next += requests.length;
      outcomes = own.map((answer) => answer?.summary);
      if (own.some((answer, i) => answer && requests[i].key && !answer.summary)) this.failed = true;
      this.attempt(op, () =>
        setCallees(
          op,
          requests.map(({ callee, key }, i) => own[i]?.name ?? (key ? refuseCallee(callee) : callee)),
        ),
      );
    }
    return outcomes;
  }

  private join(op: Operation, blocks: readonly Block[]): Slots<Item, Form> {
    this.values.rewriter.before(op === this.fn ? blocks[0].terminator : op);
    return blocks[0].terminator.operands.map((_, i) => {
      const items = blocks.map(({ terminator }) => this.values.itemOf(terminator.operands[i]));
      return items.some(Boolean) ? this.cargo?.joiner?.items(op, items) : undefined;
    });
  }

  /** The parts of `values`, which are operands of `user`. An item that has no slot is released on the spot. */
  private pack(user: Operation, values: readonly Value[], slots: Slots<Item, Form>, kind?: string): Parts {
    const offset = user.operands.length - values.length;
    values.forEach((value, i) => {
      const item = slots[i] ? undefined : this.values.itemOf(value);
      if (item && this.cargo) user.setOperand(offset + i, this.cargo.release(item));
    });
    return Array.from(slots, (slot, i) => {
      const parts = slot?.pack(values[i] && this.values.itemOf(values[i]));
      return kind === "scope" ? parts : slot?.types.map((type, part) => this.values.cast((parts ?? [])[part], type));
    });
  }

  /** Binds the block's arguments to items whose parts are placeholders. */
  private open(block: Block, slots: Slots<Item, Form>): Parts {
    return Array.from(slots, (slot, i) => {
      const parts = slot?.types.map(placeholderValue);
      const item = parts && slot?.unpack(parts);
      if (item && block.arguments[i]) this.values.bind(block.arguments[i], item);
      return parts;
    });
  }

  /** Gives the block arguments for the placeholders of `open`. */
  private close(block: Block, slots: Slots<Item, Form>, standIns: Parts): void {
    for (const argument of block.arguments) if (slots[argument.index]) this.values.bind(argument, undefined);
    spreadArguments(block, partTypes(slots)).forEach((parts, i) => {
      standIns[i]?.forEach((standIn, part) => void standIn.replaceUsesWith(parts[part]));
    });
  }

  private receive(op: Operation, crossing: Crossing<Item, Form>, outputs: Slots<Item, Form>): void {
    const slots = crossing.leave?.() ?? outputs;
    // A result is about to become a part, so its users keep a placeholder by which to find the item.
    const retired = op.results.map((result, i) => {
      const standIn = outputs[i] && placeholderValue(result.type);
      if (standIn) result.replaceUsesWith(standIn);
      return standIn;
    });
    const parts = spreadResults(op, partTypes(outputs));
    this.values.rewriter.after(op);
    slots.forEach((slot, i) => {
      const [item, standIn] = [slot?.unpack(parts[i]), retired[i]];
      if (standIn) this.values.bind(standIn, item);
    });
  }

  private attempt(op: Operation, action: () => void): boolean {
    if (this.program.attempt(op, action)) return true;
    this.spoil(op);
    return false;
  }

  private spoil(op: Operation): void {
    this.failed = true;
    for (const result of op.results) if (result.element.kind === "dialect") this.spoiled.add(result);
  }
}

function refuseCallee(name: string): never {
  unsupported(
    "opaque-callee",
    `shares a variable, a list, an array or a stack with @${name}, which is recursive or has no body`,
    "Pass plain tensors to that function, or write the recursion as a loop.",
  );
}
