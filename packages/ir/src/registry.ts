/** The dialects and ops that this thread knows. Importing a file of definitions registers them. */

import type { Attribute } from "./attributes.ts";
import type { AttributeCodec } from "./codecs.ts";
import { OpDefinition, type OpInput, type OpSpec, type OpView } from "./definition.ts";
import type { Operation } from "./operation.ts";
import type { Rewriter } from "./rewriter.ts";
import { detached } from "./strings.ts";
import type { SymbolTable } from "./symbols.ts";
import type { DialectType, Type } from "./types.ts";
import type { Value } from "./value.ts";

export interface Dialect {
  readonly name: string;
  /** Ops that it does not define still parse, in the generic form. */
  readonly allowsUnknownOps?: boolean;
  /** Its types whose parameters are types, such as "tf_type.resource". */
  readonly nestingTypes?: readonly string[];
  /** Its attributes whose parameters are attributes, such as "tf_type.func". Symbols in them count as uses. */
  readonly nestingAttributes?: readonly string[];
  /** What is wrong with one of its types, if anything. */
  checkType?(type: DialectType): string | undefined;
  /** Builds the constant that takes the place of one of its ops that folded. */
  materialize?(rewriter: Rewriter, value: Attribute, type: Type): Value;
  /** Converts a value to a compatible type that says more or less about its shape. */
  cast?(rewriter: Rewriter, value: Value, type: Type): Value;
  /** Its ops stay valid when an operand's type comes to say more, and its constants may be declared to say less. */
  readonly hasLooseTypes?: boolean;
  /** Whether a result of `op` may be declared with `declared` when its shape rule gives `inferred`. */
  acceptsResult?(inferred: Type, declared: Type, op: Operation): boolean;
  /** Checks a module or function that has an attribute, or an argument or result attribute, with its prefix. */
  verifyAttributes?(op: Operation, symbols: SymbolTable): void;
  /** For such a module: checks an op in it, at any depth, whose attributes name symbols. */
  verifyReferences?(op: Operation, symbols: SymbolTable): void;
}

const dialects = new Map<string, Dialect>();
const definitions = new Map<string, OpDefinition>();

export function defineDialect(dialect: Dialect): Dialect {
  dialects.set(dialect.name, dialect);
  return dialect;
}

export function dialectNamed(name: string): Dialect | undefined {
  return dialects.get(name);
}

export function defineOp<
  const Names extends string = never,
  A extends Readonly<Record<string, AttributeCodec<unknown>>> = Record<never, never>,
>(name: string, spec: OpSpec<Names, A>): OpDefinition<OpView<Names, A>, OpInput<Names, A>> {
  if (definitions.get(name)?.isRegistered) throw new Error(`${name} is defined twice`);
  const definition = new OpDefinition<OpView<Names, A>, OpInput<Names, A>>(name, spec);
  definitions.set(name, definition);
  return definition;
}

/** The definition of an op; an unregistered one if no dialect defines it. */
export function opNamed(name: string): OpDefinition {
  let definition = definitions.get(name);
  if (!definition) {
    definition = new OpDefinition(detached(name), undefined);
    definitions.set(definition.name, definition);
  }
  return definition;
}

export function registeredOp(name: string): OpDefinition | undefined {
  const definition = definitions.get(name);
  return definition?.isRegistered ? definition : undefined;
}

export function registeredOps(): OpDefinition[] {
  return [...definitions.values()].filter((definition) => definition.isRegistered);
}
