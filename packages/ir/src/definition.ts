/** An op is defined once: its operands, attributes, effects, verifier, shape rule, folder and syntax together. */

import { type DictionaryAttr, NO_ATTRIBUTES } from "./attributes.ts";
import { type AttributeCodec, attr } from "./codecs.ts";
import type { DenseAttr } from "./dense.ts";
import { invalid } from "./diagnostics.ts";
import { decodeAttribute, OpAttributes } from "./op-attributes.ts";
import type { Operation } from "./operation.ts";
import type { OpParser, OpState } from "./parse/op-parser.ts";
import type { OpPrinter } from "./print/op-printer.ts";
import type { Rewriter } from "./rewriter.ts";
import type { SymbolTable } from "./symbols.ts";
import { i32, type Type } from "./types.ts";
import { Value } from "./value.ts";

/** What drivers know about an op, in place of its name. Combine with `|`. As an enum, its members are inlined. */
export enum Trait {
  Terminator = 1 << 0,
  /** Its regions see no value from outside. */
  Isolated = 1 << 1,
  /** Its blocks need no terminator. */
  NoTerminator = 1 << 2,
  /** Each of its regions has exactly one block. */
  SingleBlock = 1 << 3,
  /** Within its regions a use may come before the definition. */
  GraphRegions = 1 << 4,
  /** Its block holds symbols. */
  SymbolTable = 1 << 5,
  /** It has a `sym_name`. */
  Symbol = 1 << 6,
  /** A symbol with a `function_type` and one region. */
  Function = 1 << 7,
  /** Its one result is its `value` attribute. */
  Constant = 1 << 8,
  Commutative = 1 << 9,
  /** Result i is operand i, up to how much its type says. */
  Identity = 1 << 10,
  /** Each result element depends only on the operands' elements at the same (broadcast) place. */
  Elementwise = 1 << 11,
  /** Its variadic operands are sized by the `operandSegmentSizes` attribute; without this they share evenly. */
  SegmentedOperands = 1 << 12,
  /** Its source framework reads it with any result shapes, so the verifier does too. Passes that need them check. */
  UncheckedShapes = 1 << 13,
}

export interface Effect {
  readonly action: "read" | "write" | "allocate" | "free";
  /** A handle, or the name of a global resource such as a random generator. */
  readonly on: Value | string;
  /**
   * Loosens the order of a write. "commutes": such writes may run in any order among themselves. "apart": not even
   * an op with unknown effects touches this resource.
   */
  readonly order?: "commutes" | "apart";
}

/** How an op passes values into the functions that it calls, or the regions that it holds, and back. */
export interface Flow {
  /**
   * - call: one callee, once. scope: one region, once.
   * - branch: one of several bodies. Operand 0 chooses: a predicate (then, else), or an index whose last body is
   *   the default.
   * - loop: a condition and a body, in that order. Operands, both bodies' arguments, the body's results and the
   *   op's results correspond one to one.
   */
  readonly kind: "call" | "scope" | "branch" | "loop";
  /** The attributes that name its callees, each a symbol or an array of symbols. Absent in region form. */
  readonly callees?: readonly string[];
  /** For a branch: whether operand 0 is a predicate or an index. */
  readonly selector?: "predicate" | "index";
}

/** The types of a callee's first and last arguments. Nothing is known of any between them. */
export interface Application {
  readonly callee: string;
  readonly inputs: readonly Type[];
  readonly lastInputs?: readonly Type[];
}

/** A small integer tensor, flattened, of which some elements may be unknown: a shape under construction. */
export type PartialInts = readonly (number | undefined)[];

/** What is known of values beyond their types. */
export interface Knowledge {
  constant(value: Value): DenseAttr | undefined;
  /** The elements of an integer tensor of rank 0 or 1, if their number is known. */
  ints(value: Value): PartialInts | undefined;
  /** The most elements that a folder may make out of a few scalars, if that is not `MAX_PARTIAL_INTS`. */
  readonly maxGenerated?: number;
}

/** A constant, or an existing value that equals the result. */
export type Folded = DenseAttr | Value;

type Attributes = Readonly<Record<string, AttributeCodec<unknown>>>;
type Operands<Names extends string> = {
  readonly [Name in Names as Name extends `...${infer Bare}` ? Bare : Name]: Name extends `...${string}`
    ? readonly Value[]
    : Value;
};
type Decoded<Codec> = Codec extends AttributeCodec<infer T> ? T : never;
type OptionalNames<A> = { [Name in keyof A]: A[Name] extends { isOptional: true } ? Name : never }[keyof A];

/** An op's operands and decoded attributes, by name. */
export type OpView<Names extends string, A> = Operands<Names> & { readonly [Name in keyof A]: Decoded<A[Name]> };

/** The same for building an op: attributes with defaults may be left out. */
export type OpInput<Names extends string, A> = Operands<Names> & {
  readonly [Name in Exclude<keyof A, OptionalNames<A>>]: Decoded<A[Name]>;
} & { readonly [Name in OptionalNames<A>]?: Decoded<A[Name]> };

/** The behaviour of an op. Rules refuse with `invalid`, and may assume counts and attribute kinds are right. */
export interface OpRules<View> {
  /** Checks what the shape rule does not. Runs after the ops nested in it were verified. */
  verify?(view: View, op: Operation, symbols: SymbolTable): void;
  /**
   * The shape rule: result types from operand types and known values, no more exact than they prove. It must cope
   * with unknown ranks and dimensions. Drivers combine its answer with the declared types, and an `undefined` adds
   * nothing. While an op is being built without types, `op.results` is empty. The verifier reuses an answer for equal
   * types, attributes and constants, so look at an operand's op only after `known` has found it to be no constant.
   */
  infer?(view: View, op: Operation, known: Knowledge): Type | readonly (Type | undefined)[] | undefined;
  /** Its results, exactly as running it would give them. It changes no IR. */
  fold?(view: View, op: Operation, known: Knowledge): Folded | readonly Folded[] | undefined;
  /** For shape arithmetic: what is known of the elements of result `index`, when it cannot be folded whole. */
  foldInts?(view: View, op: Operation, known: Knowledge, index: number): PartialInts | undefined;
  /** For an op that names functions but has no `flow`: the types that it calls each with, as far as they are known. */
  applies?(view: View, op: Operation): readonly Application[];
  /** Rewrites it to a simpler form and says whether it did. The rewriter stands before the op. */
  canonicalize?(view: View, op: Operation, rewriter: Rewriter): boolean;
  /** The same, for a rewrite that rounds differently. */
  reround?(view: View, op: Operation, rewriter: Rewriter): boolean;
  /** Its own effects, or "unknown" for any at all. Without this it has only those of its regions and callees. */
  effects?(view: View, op: Operation): readonly Effect[] | "unknown";
}

export interface OpSyntax {
  /** Reads what follows the op's name. */
  parse(parser: OpParser, state: OpState): void;
  /** Writes what follows the op's name. */
  print(printer: OpPrinter, op: Operation): void;
  /** False sends an op that the custom form cannot spell to the generic form. */
  canPrint?(op: Operation): boolean;
  /** What its result is called in place of a number. It must not be "arg". */
  readonly resultName?: string;
  /** The dialect whose prefix ops directly inside this one may leave out. */
  readonly defaultDialect?: string;
}

export interface OpSpec<Names extends string, A extends Attributes> extends OpRules<OpView<Names, A>> {
  /** Operand names, in order. `...name` is variadic. */
  readonly operands?: readonly Names[];
  /** Its inherent attributes, which print as properties. An op may carry others too. */
  readonly attributes?: A;
  /** Default 1. */
  readonly results?: number | "variadic";
  /** For a custom op with several results: what its `REGISTER_OP` calls them, which a GraphDef uses but does not list. */
  readonly resultNames?: readonly string[];
  /** Default 0. */
  readonly regions?: number | "variadic";
  /** Default 0. */
  readonly successors?: number | "variadic";
  readonly traits?: number;
  /** The names of the ops that may directly hold it. */
  readonly parents?: readonly string[];
  /** Refuses an op that may not stand directly in it. The error is reported at that op. */
  checkChild?(child: Operation): void;
  readonly flow?: Flow;
  readonly syntax?: OpSyntax;
}

type Counts = Record<"results" | "regions" | "successors", number | "variadic">;
type Structure = Readonly<Counts> & Pick<OpSpec<never, never>, "parents" | "checkChild">;

export const SEGMENT_SIZES = "operandSegmentSizes";
const segmentSizes = attr.denseArrayOf(i32);
let serials = 0;

/** `View` is what `view` returns and `Input` what a builder takes. Bare, it stands for any op's definition. */
export class OpDefinition<View = unknown, Input = unknown> {
  /** A small number that is unique on this thread, for tables indexed by op. */
  readonly serial: number = serials++;
  /** False until this thread makes such an op, which saves a search for them. Never skip a collective call on it. */
  hasOccurred = false;
  readonly dialect: string;
  readonly traits: number;
  readonly rules: OpRules<View>;
  readonly flow: Flow | undefined;
  readonly syntax: OpSyntax | undefined;
  /** From the spec, in one shape for all ops: the verifier reads it for each, and specs have hundreds of shapes. */
  readonly structure: Structure | undefined;
  readonly attributeNames: readonly string[];
  private readonly operandNames: readonly string[];
  private readonly variadic: readonly boolean[];
  private readonly variadicCount: number;
  private readonly attributes: OpAttributes;

  /** Use `defineOp`. An op with no `spec` is unregistered: it may have any structure and any effect. */
  constructor(
    readonly name: string,
    readonly spec: (Omit<OpSpec<string, Attributes>, keyof OpRules<View>> & OpRules<View>) | undefined,
  ) {
    const operands = spec?.operands ?? [];
    this.dialect = name.slice(0, Math.max(0, name.indexOf(".")));
    this.traits = spec?.traits ?? 0;
    const { verify, infer, fold, foldInts, applies, canonicalize, reround, effects }: OpRules<View> = spec ?? {
      effects: () => "unknown",
    };
    this.rules = { verify, infer, fold, foldInts, applies, canonicalize, reround, effects };
    this.flow = spec?.flow;
    const { results = 1, regions = 0, successors = 0, parents, checkChild } = spec ?? {};
    this.structure = spec && { results, regions, successors, parents, checkChild };
    this.syntax = spec?.syntax;
    this.variadic = operands.map((operand) => operand.startsWith("..."));
    this.variadicCount = this.variadic.filter(Boolean).length;
    this.operandNames = operands.map((operand) => operand.replace("...", ""));
    this.attributeNames = Object.keys(spec?.attributes ?? {});
    this.attributes = new OpAttributes(this.attributeNames, Object.values(spec?.attributes ?? {}));
  }

  get isRegistered(): boolean {
    return this.spec !== undefined;
  }

  /** Whether `op` is one of these. */
  is(op: Operation | undefined): boolean {
    return op !== undefined && op.definition.serial === this.serial;
  }

  /** The view of `op` if it is one of these: `tf.Reshape.match(value.op)`. */
  match(op: Operation | undefined): View | undefined {
    return op && this.is(op) ? this.view(op) : undefined;
  }

  isProperty(name: string): boolean {
    return (
      this.attributeNames.includes(name) || (name === SEGMENT_SIZES && (this.traits & Trait.SegmentedOperands) > 0)
    );
  }

  /** Its operands and decoded attributes by name. Refuses an op with the wrong count or kind of either. */
  view(op: Operation): View {
    const view: Record<string, unknown> = {};
    const { operands } = op;
    const { operandNames, attributeNames } = this;
    if (this.variadicCount === 0) {
      if (operands.length !== operandNames.length && this.spec) {
        invalid(`takes ${operandNames.length} operands, but has ${operands.length}`);
      }
      for (let i = 0; i < operandNames.length; i++) view[operandNames[i]] = operands[i];
    } else {
      const sizes = this.operandSizes(op);
      for (let i = 0, start = 0; i < sizes.length; start += sizes[i++])
        view[operandNames[i]] = this.variadic[i] ? operands.slice(start, start + sizes[i]) : operands[start];
    }
    if (attributeNames.length) {
      const values = this.attributes.decode(op.attributes);
      for (let i = 0; i < attributeNames.length; i++) view[attributeNames[i]] = values[i];
    }
    // `defineOp` derives View from the same names and codecs.
    return view as View;
  }

  /** The operand list and the attributes that `input` describes. */
  encode(input: Input): { operands: Value[]; attributes: DictionaryAttr } {
    // `defineOp` derives Input from the same names and codecs.
    const groups = input as Record<string, Value | readonly Value[]>;
    const fields = input as Record<string, unknown>;
    const { operandNames, attributeNames } = this;
    const operands: Value[] = [];
    for (let i = 0; i < operandNames.length; i++) {
      const group = groups[operandNames[i]];
      if (group instanceof Value) operands.push(group);
      else for (let j = 0; j < group.length; j++) operands.push(group[j]);
    }
    let attributes = NO_ATTRIBUTES;
    if (attributeNames.length) attributes = this.attributes.encode(attributeNames.map((name) => fields[name]));
    if (this.traits & Trait.SegmentedOperands) {
      const sizes = operandNames.map((name) => [groups[name]].flat().length);
      attributes = attributes.with(SEGMENT_SIZES, segmentSizes.encode(sizes));
    }
    return { operands, attributes };
  }

  private operandSizes(op: Operation): readonly number[] {
    const count = op.operands.length;
    if (this.traits & Trait.SegmentedOperands) {
      const sizes = decodeAttribute(SEGMENT_SIZES, segmentSizes, op.attributes.get(SEGMENT_SIZES)) ?? [];
      const fits =
        sizes.length === this.variadic.length && sizes.every((n, i) => (this.variadic[i] ? n >= 0 : n === 1));
      if (!fits || sizes.reduce((a, b) => a + b, 0) !== count) {
        invalid(`has ${SEGMENT_SIZES} [${sizes.join(", ")}], which does not fit its ${count} operands`);
      }
      return sizes;
    }
    const fixed = this.variadic.length - this.variadicCount;
    const share = (count - fixed) / this.variadicCount;
    if (share < 0) invalid(`takes at least ${fixed} operands, but has ${count}`);
    if (!Number.isInteger(share))
      invalid(`needs ${this.variadicCount} operand lists of one length, but has ${count} operands`);
    return this.variadic.map((isVariadic) => (isVariadic ? share : 1));
  }
}

export type ViewOf<Definition> = Definition extends OpDefinition<infer View, infer _> ? View : never;
