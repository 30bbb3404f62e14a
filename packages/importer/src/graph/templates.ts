/** A node's op and attributes, as the definition, attributes and result types of an op in the IR. */

import { tf } from "@passmill/dialects";
import {
  type Attribute,
  boolAttr,
  type DictionaryAttr,
  denseArrayAttr,
  dictionaryAttr,
  f32,
  i32,
  type OpDefinition,
  opNamed,
  SEGMENT_SIZES,
  symbolAttr,
  Trait,
  type Type,
  tensorType,
  UNIT,
} from "@passmill/ir";
import { corrupt } from "../errors.ts";
import { readAttrValue } from "../proto/attr-value.ts";
import { DataType, elementType } from "../proto/dtypes.ts";
import type { GraphDef, Node } from "./graph-def.ts";
import type { Argument, Signature } from "./signatures.ts";

export interface Template {
  readonly definition: OpDefinition;
  readonly attributes: DictionaryAttr;
  /** Unranked but for constants: shape inference finds the shapes, so stale ones in the file cannot mislead it. */
  readonly types: readonly Type[];
  /** Where each named output starts among the results. */
  readonly outputs: ReadonlyMap<string, number>;
  /** Which inputs take a TensorFlow 1 reference. Undefined if the op's signature is not known. */
  readonly references: readonly boolean[] | undefined;
}

/** Longer attributes hold constants, which seldom repeat. */
const MAX_SHARED_BYTES = 512;
const MAX_TENSORS = 1 << 20;
const CONTROL_FLOW = /^(?:(Stateless)|Xla)?(If|While|Case)$/;
/** Early versions of TensorFlow had a second op for a batch of matrices or signals. Today's ops take batches. */
const BATCHED = /^Batch(?=Cholesky|I?FFT|Matrix|SelfAdjointEigV2|Svd)/;

/** The op that a node of this kind is in the IR. */
export function definitionFor(op: string): OpDefinition {
  return opNamed(`tf.${CONTROL_FLOW.exec(op)?.[2] ?? op.replace(BATCHED, "")}`);
}

export class Templates {
  // A model has thousands of nodes and few kinds of them, so most nodes' attributes are never decoded.
  private readonly shared = new Map<string, Map<string, Template>>();

  constructor(private readonly graph: GraphDef) {}

  of(node: Node): Template {
    const { start, end } = node.attributes;
    if (end - start > MAX_SHARED_BYTES) return this.make(node);
    const key = this.graph.wire.buffer.toString("latin1", start, end);
    let templates = this.shared.get(node.op);
    let template = templates?.get(key);
    if (!template) {
      template = this.make(node);
      templates ??= new Map();
      this.shared.set(node.op, templates.set(key, template));
    }
    return template;
  }

  private make(node: Node): Template {
    const { graph } = this;
    const signature = graph.signatureOf(node.op);
    const values = new Map<string, Attribute>(signature?.defaults);
    for (const [name, span] of graph.attributesOf(node)) {
      // Names that start with an underscore are notes for TensorFlow's runtime, and never change a result.
      const value = name.startsWith("_") ? undefined : readAttrValue(graph.wire, span, graph.file);
      if (value) values.set(name, value);
    }
    if (!signature) return guess(node, values);

    const typesOf = (argument: Argument): Type[] => elementsOf(argument, values, node);
    const inputs = signature.inputs.map((argument) =>
      argument.count || argument.isTypeList ? typesOf(argument).length : 1,
    );
    const outputs = new Map<string, number>();
    let types: Type[] = [];
    for (const argument of signature.outputs) {
      outputs.set(argument.name, types.length);
      // A list op says in an attribute what the IR says in the list's type.
      const held = argument.type === DataType.Variant ? values.get("element_dtype") : undefined;
      const elements = held?.kind === "type" ? [tf.variantOf(tensorType(undefined, held.value))] : typesOf(argument);
      types = types.concat(elements.map((element) => tensorType(undefined, element)));
    }
    const definition = this.definitionOf(node, values);
    const constant = definition.traits & Trait.Constant ? values.get("value") : undefined;
    if (constant && "type" in constant && constant.type) types = [constant.type];
    if (definition.traits & Trait.SegmentedOperands) values.set(SEGMENT_SIZES, denseArrayAttr(i32, inputs));
    for (const name of derivedAttributes(signature)) if (!definition.isProperty(name)) values.delete(name);
    const references = signature.inputs.flatMap(({ isReference }, i) =>
      new Array<boolean>(inputs[i]).fill(isReference),
    );
    return {
      definition,
      attributes: dictionaryAttr([...values]),
      types,
      outputs,
      references,
    };
  }

  /** Also sets the attributes in which the IR's op differs from the graph's. */
  private definitionOf({ op }: Node, values: Map<string, Attribute>): OpDefinition {
    if (this.graph.hasFunction(op)) {
      values.set("f", symbolAttr(op));
      return opNamed("tf.LegacyCall");
    }
    const [, stateless, flow] = CONTROL_FLOW.exec(op) ?? [];
    if (flow) {
      values.set("is_stateless", boolAttr(stateless !== undefined));
      values.delete("output_shapes");
      if (flow === "While") values.set("shape_invariant", UNIT);
    }
    return definitionFor(op);
  }
}

/** The attributes that only repeat what operands and results say. */
function derivedAttributes({ inputs, outputs }: Signature): string[] {
  return [...inputs, ...outputs].flatMap(({ type, count }) => (typeof type === "string" ? [type, count] : [count]));
}

function elementsOf({ type, count, isTypeList }: Argument, values: ReadonlyMap<string, Attribute>, node: Node): Type[] {
  const missing = (name: string): never => corrupt(`a ${node.op} node has no valid attribute '${name}'`, node.name);
  const typeIn = (value: Attribute | undefined): Type => (value?.kind === "type" ? value.value : missing(`${type}`));
  if (isTypeList) {
    const list = values.get(`${type}`);
    return list?.kind === "array" ? list.elements.map(typeIn) : missing(`${type}`);
  }
  const element = typeof type === "number" ? elementType(type) : typeIn(values.get(type));
  if (!count) return [element];
  const length = values.get(count);
  if (length?.kind !== "integer" || length.value < 0 || length.value > MAX_TENSORS) return missing(count);
  return new Array<Type>(Number(length.value)).fill(element);
}

/**
 * For a custom op that the file does not describe. If a plugin defines it, its shape rule corrects the types. If not,
 * its usual type attribute lets the import go on, so that other blockers are found too.
 */
function guess({ op }: Node, values: ReadonlyMap<string, Attribute>): Template {
  const type = values.get("dtype") ?? values.get("T");
  const definition = opNamed(`tf.${op}`);
  const { results = 1, resultNames = [] } = definition.spec ?? {};
  const guessed = tensorType(undefined, type?.kind === "type" ? type.value : f32);
  return {
    definition,
    attributes: dictionaryAttr([...values]),
    types: new Array<Type>(results === "variadic" ? 1 : results).fill(guessed),
    outputs: new Map(resultNames.map((name, i) => [name, i])),
    references: undefined,
  };
}
