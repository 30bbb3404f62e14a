/**
 * Drives a pass that works on one function at a time and sees only summaries of its callees.
 *
 * The pass is a generator. It yields the specialisations that it needs, each a callee and a key, and is resumed
 * with their summaries. The driver runs each specialisation once, on the thread that owns the callee, so a deep
 * call chain takes no stack and the requests of one `yield` run side by side.
 */

import { createHash } from "node:crypto";
import { tf_saved_model } from "@passmill/dialects";
import {
  type CallGraph,
  Cloner,
  hasBody,
  isPublic,
  type Operation,
  setPublic,
  stringAttr,
  symbolName,
} from "@passmill/ir";
import { MODULE_ROOT, type Program } from "./program.ts";

export interface Request<Key> {
  readonly callee: string;
  /**
   * Everything about the call that the callee's new form may rely on, as JSON data. Undefined asks for the callee
   * as any caller may use it.
   */
  readonly key: Key | undefined;
  /** This call site may ask again with another key, as it does on the way to a loop's fixed point. */
  readonly tentative?: boolean;
  /**
   * Rewrite the callee itself even if it is public or shared, as TensorFlow's passes do. The first key to ask gets
   * it, which depends on the schedule, so a pass that sets this does not split.
   */
  readonly inPlace?: boolean;
}

export interface Answer<Summary> {
  /** What to call now. Its declaration may be out of date until the pass ends: rely on the summary alone. */
  readonly name: string;
  readonly summary: Summary;
}

/** An answer is undefined for a callee that has no body or is recursive. Summaries are plain data. */
export type Specializing<Key, Summary, Result = Summary> = Generator<
  readonly Request<Key>[],
  Result,
  readonly (Answer<Summary> | undefined)[]
>;

/** Rewrites `fn`, which is this key's own copy wherever the function has other uses. */
export type Specializer<Key, Summary> = (fn: Operation, key: Key | undefined) => Specializing<Key, Summary>;

/**
 * *Collective.* Visits every function, callers first; one that nobody asks for is visited with no key. Private
 * functions that lose their last use are removed, unless `keepsOriginals` has callers get copies and leaves them.
 */
export function specialize<Key, Summary>(
  program: Program,
  visit: Specializer<Key, Summary>,
  keepsOriginals = false,
): void {
  new Driver(program, visit, keepsOriginals).run();
}

interface Order<Key> extends Request<Key> {
  readonly id: string;
  /** Whether it comes from a function that is a copy or may yet be copied, so that its call may exist twice. */
  readonly fromCopy: boolean;
}

interface Instance<Key, Summary> {
  readonly id: string;
  readonly fn: Operation;
  readonly hasCopies: boolean;
  readonly steps: Specializing<Key, Summary>;
  /** The ids of what it yielded last, with "" for those that get no answer. */
  asked: readonly string[];
  missing: number;
}

/** What tells apart the functions that are made for different keys, whichever thread makes them. */
export function digestOf(key: string): string {
  return createHash("sha256").update(key).digest("hex").slice(0, 12);
}

const COPY_SUFFIX = /\.[\da-f]{12}$/;

class Driver<Key, Summary> {
  private readonly graph: CallGraph;
  private readonly recursive: Set<string>;
  /** Functions that more than one key may be asked of. */
  private readonly shared = new Set<string>();
  /** Functions that were rewritten in place or made here, and the originals of those that copies may still need. */
  private readonly taken = new Map<string, Operation | undefined>();
  private readonly started = new Set<string>();
  private readonly answers = new Map<string, Answer<Summary>>();
  private readonly waiting = new Map<string, Instance<Key, Summary>[]>();
  private readonly ready: Instance<Key, Summary>[] = [];
  private readonly wantedElsewhere = new Set<string>();
  private outbox: { orders: Order<Key>[]; answers: [string, Answer<Summary>][] } = { orders: [], answers: [] };

  constructor(
    private readonly program: Program,
    private readonly visit: Specializer<Key, Summary>,
    private readonly keepsOriginals: boolean,
  ) {
    this.graph = program.callGraph();
    this.recursive = this.graph.recursive();
    for (const name of this.graph.components().flat().reverse()) {
      const callers = this.graph.callers(name);
      const fn = program.symbols.function(name);
      const uses = callers.length + (fn && isPublic(fn) ? 1 : 0);
      if (keepsOriginals || uses > 1 || this.shared.has(callers[0])) this.shared.add(name);
    }
  }

  run(): void {
    const { program } = this;
    for (let { graph } = this; ; graph = this.removeOrphans()) {
      const untouched = program.ownFunctions().filter((fn) => !this.taken.has(symbolName(fn)));
      const left = program.gather(new Map(untouched.map((fn) => [symbolName(fn), true])));
      if (!left.size) return;
      for (const callee of [...left.keys()].sort().reverse()) {
        const isNext = this.recursive.has(callee) || !graph.callers(callee).some((caller) => left.has(caller));
        if (isNext && !program.isElsewhere(callee)) this.start(orderFor<Key>({ callee, key: undefined }, false));
      }
      this.runWaves();
    }
  }

  private runWaves(): void {
    const { team } = this.program;
    for (let busy = true; busy; ) {
      // Orders for other members leave at once, so that they do not idle while this one works.
      while (!this.outbox.orders.length) {
        const instance = this.ready.pop();
        if (!instance) break;
        this.step(instance);
      }
      const messages = team.exchange({ ...this.outbox, busy: this.ready.length > 0 });
      this.outbox = { orders: [], answers: [] };
      busy = messages.some((message) => message.busy || message.orders.length > 0 || message.answers.length > 0);
      for (const [id, answer] of messages.flatMap((message) => message.answers)) this.resolve(id, answer);
      for (const order of messages.flatMap((message) => message.orders)) {
        if (this.program.isElsewhere(order.callee)) continue;
        const answer = this.answers.get(order.id);
        if (answer) this.outbox.answers.push([order.id, answer]);
        else this.wantedElsewhere.add(order.id);
        this.start(order);
      }
    }
  }

  private step(instance: Instance<Key, Summary>): void {
    const { fn, steps, id } = instance;
    const next = this.program.work(fn, () => steps.next(instance.asked.map((asked) => this.answers.get(asked))));
    if (next.done) {
      const answer = { name: symbolName(fn), summary: next.value };
      if (this.wantedElsewhere.has(id)) this.outbox.answers.push([id, answer]);
      this.resolve(id, answer);
      return;
    }
    instance.asked = next.value.map((request) => {
      if (!this.program.isDefined(request.callee) || this.recursive.has(request.callee)) return "";
      const order = orderFor(request, instance.hasCopies);
      if (!this.answers.has(order.id)) {
        instance.missing++;
        const waiters = this.waiting.get(order.id);
        if (waiters) waiters.push(instance);
        else this.waiting.set(order.id, [instance]);
        this.start(order);
      }
      return order.id;
    });
    if (!instance.missing) this.ready.push(instance);
  }

  private resolve(id: string, answer: Answer<Summary>): void {
    this.answers.set(id, answer);
    for (const instance of this.waiting.get(id) ?? []) if (--instance.missing === 0) this.ready.push(instance);
    this.waiting.delete(id);
  }

  private start(order: Order<Key>): void {
    const { callee, key, id, fromCopy } = order;
    if (this.started.has(id)) return;
    this.started.add(id);
    const original = this.program.symbols.function(callee);
    if (!original || !hasBody(original)) {
      this.outbox.orders.push(order);
      return;
    }
    const isOnlyUse = !this.shared.has(callee) && !fromCopy && !order.tentative;
    const isCopy = this.taken.has(callee) || !(key === undefined || isOnlyUse || order.inPlace);
    if (!isCopy) this.taken.set(callee, isOnlyUse ? undefined : new Cloner().op(original));
    const fn = isCopy ? this.copy(original, id) : original;
    this.ready.push({ id, fn, hasCopies: isCopy || !isOnlyUse, steps: this.visit(fn, key), asked: [], missing: 0 });
  }

  /** Named for its key, so that the name does not depend on who asked first. */
  private copy(original: Operation, id: string): Operation {
    const name = symbolName(original);
    const pristine = this.taken.has(name) ? this.taken.get(name) : original;
    if (!pristine) throw new Error(`one call of @${name} asked for two specialisations, and was not tentative`);
    const copy = new Cloner().op(pristine);
    copy.setAttribute("sym_name", stringAttr(`${name.replace(COPY_SUFFIX, "")}.${digestOf(id)}`));
    copy.setAttribute(tf_saved_model.EXPORTED_NAMES, undefined);
    setPublic(copy, false);
    this.taken.set(this.program.symbols.insert(copy, original), undefined);
    return copy;
  }

  /** Removes the private functions that were in use, or are new, and that nothing reaches now. */
  private removeOrphans(): CallGraph {
    const { program } = this;
    program.synchronize();
    const graph = program.callGraph();
    const isRoot = (name: string): boolean => {
      const fn = program.symbols.function(name);
      const stays = this.keepsOriginals || !this.graph.callers(name).length || this.recursive.has(name);
      return name === MODULE_ROOT || !fn || isPublic(fn) || (this.graph.edges.has(name) && stays);
    };
    const live = graph.reachableFrom([...graph.edges.keys()].filter(isRoot));
    for (const fn of program.ownFunctions()) if (!live.has(symbolName(fn))) program.symbols.erase(fn);
    // A later round must not be answered with a function that is gone.
    for (const [id, { name }] of this.answers) {
      if (live.has(name)) continue;
      this.answers.delete(id);
      this.started.delete(id);
    }
    return graph;
  }
}

function orderFor<Key>(request: Request<Key>, fromCopy: boolean): Order<Key> {
  return { ...request, fromCopy, id: JSON.stringify([request.callee, request.key ?? null]) };
}
