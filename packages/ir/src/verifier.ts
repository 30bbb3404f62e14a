/** Checks the structure that all IR must have, and then each op against its definition. */

import type { DictionaryAttr } from "./attributes.ts";
import { meetTypes } from "./compatibility.ts";
import { type Knowledge, type PartialInts, Trait } from "./definition.ts";
import type { DenseAttr } from "./dense.ts";
import { type Diagnostic, invalid, Refusal } from "./diagnostics.ts";
import { BlockDominance } from "./dominance.ts";
import { constantOf, intsFrom } from "./knowledge.ts";
import { Lookalikes } from "./lookalikes.ts";
import type { Block, Operation, Region } from "./operation.ts";
import { type Dialect, dialectNamed } from "./registry.ts";
import { enclosing, SymbolTable, signatureAttributes } from "./symbols.ts";
import type { Type } from "./types.ts";
import type { Value } from "./value.ts";

export interface VerifyOptions {
  /** Whether declared result types are checked against shape rules. Off where shape inference runs next anyway. */
  readonly shapes?: boolean;
  /** Functions whose bodies are on another thread. They look like declarations, and are not checked here. */
  readonly elsewhere?: (fn: Operation) => boolean;
}

const MAX_ERRORS = 100;

/** The errors in `root`. An op that holds a broken op is not checked further. */
export function verify(root: Operation, options: VerifyOptions = {}): Diagnostic[] {
  const verifier = new Verifier(options);
  verifier.op(root, new SymbolTable(enclosing(root.parent, Trait.SymbolTable) ?? root));
  verifier.proofs.clear();
  return verifier.errors;
}

/** An op whose operand count, attributes and shape rule hold. So do a lookalike's, if it has the same constants. */
interface Proof {
  readonly op: Operation;
  readonly needsConstants: boolean;
}

/** Knows constants, and notes whether a shape rule asks for any. */
class Witness implements Knowledge {
  wasAsked = false;
  /** A rule that finds no constant may go on to look at the ops around, which no proof covers. */
  hasFailed = false;

  constant(value: Value): DenseAttr | undefined {
    const constant = constantOf(value);
    this.wasAsked = true;
    this.hasFailed ||= constant === undefined;
    return constant;
  }

  ints(value: Value): PartialInts | undefined {
    return intsFrom(value, this.constant(value));
  }
}

class Verifier {
  readonly errors: Diagnostic[] = [];
  private readonly dominance = new Map<Region, BlockDominance>();
  readonly proofs = new Lookalikes<Proof>();
  /** Those that annotate the nearest symbol table. */
  private dialects: readonly Dialect[] = [];
  private readonly shapes: boolean;

  constructor(private readonly options: VerifyOptions) {
    this.shapes = options.shapes ?? true;
  }

  op(op: Operation, symbols: SymbolTable): void {
    const { definition, operands } = op;
    if (op.has(Trait.Function) && this.options.elsewhere?.(op)) return;
    try {
      for (let i = 0; i < operands.length; i++) this.operand(op, operands[i], i);
      checkStructure(op);
      if (op.attributes.symbols.length > 0) for (const it of this.dialects) it.verifyReferences?.(op, symbols);
      // A `verify` rule may look anywhere, so no proof covers it.
      if (this.isProved(op)) definition.rules.verify?.(definition.view(op), op, symbols);
      else this.prove(op, symbols);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.report(error, op);
    }
  }

  private isProved(op: Operation): boolean {
    const proof = op.regions.length === 0 ? this.proofs.get(op) : undefined;
    if (proof === undefined) return false;
    for (let i = 0; proof.needsConstants && i < op.operands.length; i++) {
      if (constantOf(op.operands[i]) !== constantOf(proof.op.operands[i])) return false;
    }
    return true;
  }

  private prove(op: Operation, symbols: SymbolTable): void {
    const { definition, regions } = op;
    const view = definition.view(op);
    if (regions.length && !this.inside(op, symbols)) return;
    const { rules } = definition;
    rules.verify?.(view, op, symbols);
    const witness = new Witness();
    if (this.shapes && rules.infer) checkResults(op, rules.infer(view, op, witness));
    if (!regions.length && !witness.hasFailed) this.proofs.add({ op, needsConstants: witness.wasAsked });
  }

  /** Checks the op's regions, and says whether all is well in them. */
  private inside(op: Operation, outer: SymbolTable): boolean {
    const errorsBefore = this.errors.length;
    const isTable = op.has(Trait.SymbolTable);
    const symbols = isTable ? this.symbolTable(op) : outer;
    const dialects = op.has(Trait.Function | Trait.SymbolTable) ? annotatingDialects(op) : [];
    for (const dialect of dialects) dialect.verifyAttributes?.(op, symbols);
    const outerDialects = this.dialects;
    if (isTable) this.dialects = dialects;
    try {
      for (const region of op.regions) this.region(op, region, symbols);
    } finally {
      this.dialects = outerDialects;
    }
    return this.errors.length === errorsBefore;
  }

  private report(refusal: Refusal, op: Operation): void {
    if (refusal.fault === "input") this.errors.push(refusal.at(op));
  }

  private symbolTable(module: Operation): SymbolTable {
    const symbols = new SymbolTable(module);
    for (let op = module.regions[0].blocks[0]?.first; op; op = op.next) {
      const name = op.attributes.string("sym_name");
      if (name !== undefined && symbols.lookup(name) !== op) {
        this.report(new Refusal("invalid-op", "input", `redefines the symbol @${name}`), op);
      }
    }
    return symbols;
  }

  private region(owner: Operation, region: Region, symbols: SymbolTable): void {
    const { blocks } = region;
    if (owner.has(Trait.SingleBlock) && blocks.length !== 1) {
      invalid(`needs one block in each region, but one has ${blocks.length}`);
    }
    const needsTerminator = blocks.length > 1 || (owner.definition.isRegistered && !owner.has(Trait.NoTerminator));
    for (const block of blocks) {
      const { last } = block;
      if (needsTerminator && !last) invalid("has an empty block, which needs a terminator");
      const errorsBefore = this.errors.length;
      for (let op = block.first; op && this.errors.length < MAX_ERRORS; op = op.next) {
        this.op(op, symbols);
        // Later ops of a function would be judged on types that may be wrong. Symbols stand alone.
        if (this.errors.length > errorsBefore && !owner.has(Trait.SymbolTable)) return;
      }
      if (needsTerminator && last?.definition.isRegistered && !last.has(Trait.Terminator)) {
        this.report(new Refusal("invalid-op", "input", "ends a block, but is not a terminator"), last);
      }
    }
  }

  private operand(user: Operation, value: Value, index: number): void {
    const home = value.block;
    let op: Operation = user;
    while (op.block !== home && (!home || op.block?.region !== home.region)) {
      const { parent } = op;
      if (!parent || parent.has(Trait.Isolated)) invalid(`uses as operand #${index} a value that is not in scope`);
      op = parent;
    }
    if (!home || !op.block || !this.dominates(value, home, op, op.block)) {
      invalid(`uses operand #${index} before it is defined`);
    }
  }

  private dominates(value: Value, home: Block, op: Operation, block: Block): boolean {
    if (home === block) {
      if (!value.op || value.op.isBefore(op)) return true;
      const owner = block.parent;
      if (!owner || block.region?.blocks.length !== 1) return false;
      return owner.has(Trait.GraphRegions) || !owner.definition.isRegistered;
    }
    const { region } = home;
    if (!region) return false;
    const dominance = this.dominance.get(region) ?? new BlockDominance(region);
    this.dominance.set(region, dominance);
    return dominance.dominates(home, block);
  }
}

function checkCount(what: string, expected: number | "variadic", actual: number): void {
  if (expected !== actual && expected !== "variadic") invalid(`needs ${expected} ${what}, but has ${actual}`);
}

function checkStructure(op: Operation): void {
  if (op.next && (op.successors.length || op.has(Trait.Terminator))) invalid("must be the last op of its block");
  for (let i = 0; i < op.successors.length; i++) {
    const successor = op.successors[i];
    if (successor.region !== op.block?.region) invalid("branches to a block of another region");
    if (successor === successor.region?.entry) invalid("branches to the entry block");
  }
  const type = op.has(Trait.Function) ? op.attributes.get("function_type") : undefined;
  if (op.has(Trait.Function) && (type?.kind !== "type" || type.value.kind !== "function")) {
    invalid("needs a function type as its 'function_type'");
  }
  const { parent } = op;
  parent?.definition.structure?.checkChild?.(op);
  const { structure } = op.definition;
  if (!structure) return;
  checkCount("results", structure.results, op.results.length);
  checkCount("regions", structure.regions, op.regions.length);
  checkCount("successors", structure.successors, op.successors.length);
  if (structure.parents && !structure.parents.includes(parent?.name ?? "")) {
    invalid(`must be directly in ${structure.parents.map((name) => `'${name}'`).join(" or ")}`);
  }
}

function checkResults(op: Operation, inferred: Type | readonly (Type | undefined)[] | undefined): void {
  if (!inferred || inferred === op.results[0]?.type) return;
  const types = "kind" in inferred ? [inferred] : inferred;
  checkCount("results", types.length, op.results.length);
  if (op.has(Trait.UncheckedShapes)) return;
  const accepts = dialectNamed(op.definition.dialect)?.acceptsResult ?? meetTypes;
  types.forEach((type, i) => {
    const declared = op.results[i].type;
    if (type && type !== declared && !accepts(type, declared, op)) {
      invalid(`result #${i} is declared as ${declared.text}, but its operands make it ${type.text}`);
    }
  });
}

/** The dialects whose prefix is on an attribute of the op, or of a function's arguments or results. */
function annotatingDialects(op: Operation): Dialect[] {
  const dialects: Dialect[] = [];
  let prefix = ".";
  const note = ({ entries }: DictionaryAttr): void => {
    for (let i = 0; i < entries.length; i++) {
      const name = entries[i][0];
      const dot = name.startsWith(prefix) ? -1 : name.indexOf(".");
      if (dot < 0) continue;
      prefix = name.slice(0, dot + 1);
      const dialect = dialectNamed(name.slice(0, dot));
      if (dialect && !dialects.includes(dialect)) dialects.push(dialect);
    }
  };
  note(op.attributes);
  if (op.has(Trait.Function)) {
    signatureAttributes(op, "arg_attrs").forEach(note);
    signatureAttributes(op, "res_attrs").forEach(note);
  }
  return dialects;
}
