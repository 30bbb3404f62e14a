/**
 * A module as a pass sees it.
 *
 * A large module is split over a team of threads. Every member runs the same pipeline on a module of its own, which
 * has all the functions but the bodies of only the functions that it owns; the others look like declarations. Members
 * learn of each other's functions through the methods marked *collective*, which every member must call in the same
 * order. Alone on one thread, a program owns everything and those methods cost nothing extra.
 */

import {
  type ByteSource,
  CallGraph,
  type Diagnostic,
  DiagnosticError,
  type DictionaryAttr,
  editCount,
  hasBody,
  NO_ATTRIBUTES,
  Operation,
  type Parcel,
  pack,
  Refusal,
  Region,
  referencesIn,
  SymbolTable,
  symbolName,
  Trait,
  unpack,
} from "@passmill/ir";

export interface Team {
  /** Member 0 owns the public functions and the module's other ops. */
  readonly member: number;
  readonly size: number;
  /** Gives `message` to every member, waits for all of theirs, and returns them in member order. */
  exchange<T>(message: T): T[];
  /** Opens one of the job's inputs, for weights that another member refers to. */
  input(name: string): ByteSource;
}

export const ALONE: Team = {
  member: 0,
  size: 1,
  exchange: (message) => [message],
  input: (name) => {
    throw new Error(`there is no other thread to have named ${name}`);
  },
};

/** What one pass did on one function. */
export interface Work {
  milliseconds: number;
  edited: boolean;
  counters: Record<string, number> | undefined;
}

/** In the call graph, the module's own attributes and its ops that are not symbols. */
export const MODULE_ROOT = "";

export class Program {
  readonly symbols: SymbolTable;
  readonly diagnostics: Diagnostic[] = [];
  /** For the current pass. The module stands for whatever was done outside `work`. */
  works = new Map<Operation, Work>();
  /** How many of the current pass's edits were made inside `work`. */
  editsInWork = 0;
  private current: Operation;
  /** The functions that other members own. */
  private readonly elsewhere: Set<string>;
  /** The attributes of each own function when the others last heard of it. */
  private published = new Map<string, DictionaryAttr>();

  constructor(
    readonly module: Operation,
    readonly team: Team = ALONE,
    elsewhere: Iterable<string> = [],
  ) {
    this.symbols = new SymbolTable(module);
    this.current = module;
    this.elsewhere = new Set(elsewhere);
    if (team.size > 1) this.published = this.ownHeaders();
  }

  /** Once the input is verified, only member 0 keeps the module's attributes and other ops: they would go stale elsewhere. */
  shed(): void {
    if (this.team.member === 0) return;
    this.module.setAttributes(NO_ATTRIBUTES);
    for (const op of this.module.body.ops()) if (!op.has(Trait.Function)) this.symbols.erase(op);
  }

  /** The functions whose bodies are here, in the module's order. */
  ownFunctions(): Operation[] {
    return this.symbols.functions().filter(hasBody);
  }

  /** Whether another member owns the function. */
  isElsewhere(name: string): boolean {
    return this.elsewhere.has(name);
  }

  /** Whether the function has a body, here or elsewhere. */
  isDefined(name: string): boolean {
    const fn = this.symbols.function(name);
    return fn !== undefined && (hasBody(fn) || this.elsewhere.has(name));
  }

  /** Runs `action`, which changes no function but `fn`, and books its time and counters to that. Never nested. */
  work<T>(fn: Operation, action: () => T): T {
    const work = this.workOn(fn);
    const [start, edits] = [performance.now(), editCount()];
    this.current = fn;
    try {
      return action();
    } finally {
      this.current = this.module;
      work.milliseconds += performance.now() - start;
      work.edited ||= editCount() > edits;
      this.editsInWork += editCount() - edits;
    }
  }

  /** Adds to one of the pass's own counters. */
  count(counter: string, amount = 1): void {
    const work = this.workOn(this.current);
    work.counters ??= {};
    work.counters[counter] = (work.counters[counter] ?? 0) + amount;
  }

  /** An error fails the pass when it ends. The pass goes on, so that the user sees every blocker. */
  report(diagnostic: Diagnostic): void {
    this.diagnostics.push(diagnostic);
  }

  /** Runs `action`, reports a refusal that it throws as an error at `op`, and says whether there was none. */
  attempt(op: Operation, action: () => void): boolean {
    try {
      action();
      return true;
    } catch (error) {
      if (error instanceof Refusal) this.report(error.at(op));
      else if (error instanceof DiagnosticError) this.diagnostics.push(...error.diagnostics);
      else throw error;
      return false;
    }
  }

  get hasErrors(): boolean {
    return this.diagnostics.some(({ severity }) => severity === "error");
  }

  /** *Collective.* Everyone's entries in one map. Values are plain data: spell types as their `text`. */
  gather<T>(own: ReadonlyMap<string, T>): ReadonlyMap<string, T> {
    return this.team.size === 1 ? own : new Map(this.team.exchange(own).flatMap((part) => [...part]));
  }

  /** *Collective.* A summary of every function that has a body, each made by its owner. Its order is not fixed. */
  summarize<T>(summary: (fn: Operation) => T): ReadonlyMap<string, T> {
    return this.gather(new Map(this.ownFunctions().map((fn) => [symbolName(fn), this.work(fn, () => summary(fn))])));
  }

  /** *Collective.* Which symbols refer to which, with `MODULE_ROOT`. Its order is the same on any team. */
  callGraph(references: (symbol: Operation) => readonly string[] = referencesIn): CallGraph {
    const own = new Map<string, readonly string[]>();
    const fromRoot: string[] = [];
    for (let op = this.module.body.first; op; op = op.next) {
      const name = op.attributes.string("sym_name");
      if (op.has(Trait.Function) ? this.elsewhere.has(name ?? "") : this.team.member > 0) continue;
      if (name === undefined) fromRoot.push(...referencesIn(op));
      else own.set(name, references(op));
    }
    if (this.team.member === 0) own.set(MODULE_ROOT, fromRoot);
    return new CallGraph(new Map([...this.gather(own)].sort(([a], [b]) => (a < b ? -1 : 1))));
  }

  /** *Collective.* Copies, in no module, of the named functions that other members own. */
  fetch(names: Iterable<string>): Map<string, Operation> {
    if (this.team.size === 1) return new Map();
    const needed = [...new Set(names)].filter((name) => this.elsewhere.has(name));
    const wanted = new Set(this.team.exchange(needed).flat());
    if (!wanted.size) return new Map();
    const own = this.ownFunctions().filter((fn) => wanted.has(symbolName(fn)));
    const parcels = this.gather(new Map(own.map((fn) => [symbolName(fn), pack(fn)])));
    return new Map([...parcels].filter(([name]) => needed.includes(name)).map(([name, it]) => [name, this.unpack(it)]));
  }

  /**
   * *Collective.* Tells the others of the functions that this member has added, removed or given a new signature, and
   * updates their declarations here. The pass manager does this after every module pass.
   */
  synchronize(): void {
    if (this.team.size === 1) return;
    const headers = this.ownHeaders();
    const news = new Map<string, Parcel | undefined>();
    for (const name of this.published.keys()) if (!headers.has(name)) news.set(name, undefined);
    for (const fn of this.ownFunctions()) {
      if (this.published.get(symbolName(fn)) === fn.attributes) continue;
      news.set(symbolName(fn), pack(new Operation(fn.definition, [], [], fn.attributes, fn.location, [new Region()])));
    }
    this.published = headers;
    const heard = [...this.gather(news)].filter(([name]) => !news.has(name));
    for (const [name, parcel] of heard) {
      const stale = this.symbols.lookup(name);
      if (stale) this.symbols.erase(stale);
      if (parcel) this.symbols.insert(this.unpack(parcel));
      if (parcel) this.elsewhere.add(name);
      else this.elsewhere.delete(name);
    }
  }

  private unpack(parcel: Parcel): Operation {
    return unpack(parcel, (name) => this.team.input(name));
  }

  private ownHeaders(): Map<string, DictionaryAttr> {
    return new Map(this.ownFunctions().map((fn) => [symbolName(fn), fn.attributes]));
  }

  private workOn(op: Operation): Work {
    let work = this.works.get(op);
    if (!work) {
      work = { milliseconds: 0, edited: false, counters: undefined };
      this.works.set(op, work);
    }
    return work;
  }
}
