/** GraphDef, FunctionDef and NodeDef. Attributes stay undecoded. */

import { tf } from "@passmill/dialects";
import type { Attribute, ByteSource, Shape } from "@passmill/ir";
import { corrupt } from "../errors.ts";
import { functionsIn, readAttrValue } from "../proto/attr-value.ts";
import { EMPTY, type Span, type Wire } from "../proto/wire.ts";
import { builtinSignature, readSignature, type Signature } from "./signatures.ts";

export interface Node {
  /** Its place among the nodes of its graph or function. */
  readonly index: number;
  readonly name: string;
  readonly op: string;
  /** As the file spells them: `node:1` in a graph, and `node:output:1` or an argument in a function. */
  readonly inputs: readonly string[];
  /** The nodes that must run first. */
  readonly controls: readonly string[];
  /** From its first attribute to its last. */
  readonly attributes: Span;
}

export interface FunctionDef {
  readonly name: string;
  readonly span: Span;
  readonly signature: Signature;
}

const NodeField = { Name: 1, Op: 2, Input: 3, Attribute: 5 } as const;
const FunctionField = { Signature: 1, Node: 3, Return: 4, ControlReturn: 6 } as const;
const OP_NAME = /^[\w>.<-]+$/;
const NONE: readonly string[] = [];

/** The node that an input comes from. */
export function producerOf(input: string): string {
  const colon = input.indexOf(":");
  return colon < 0 ? input : input.slice(0, colon);
}

export class GraphDef {
  readonly nodes: ReadonlyMap<string, Node>;
  /** TensorFlow's version of the format when it wrote this. */
  readonly producer: number;
  private readonly library = new Map<string, Span>();
  private readonly functions = new Map<string, FunctionDef>();

  /** `customOps` are the OpDefs that a SavedModel lists. `file` is as for `readTensor`. */
  constructor(
    readonly wire: Wire,
    message: Span,
    readonly file: ByteSource | undefined,
    private readonly customOps: () => ReadonlyMap<string, Span> = () => new Map(),
  ) {
    this.nodes = this.readNodes(message, 1);
    let producer = 0;
    wire.each(wire.at(message, 4), (field) => {
      if (field === 1) producer = wire.int();
    });
    this.producer = producer;
    for (const span of wire.spans(wire.at(message, 2), 1))
      this.library.set(wire.textOf(wire.first(wire.first(span, 1), 1)), span);
  }

  hasFunction(name: string): boolean {
    return this.library.has(name);
  }

  function(name: string): FunctionDef {
    let definition = this.functions.get(name);
    if (!definition) {
      const span =
        this.library.get(name) ?? corrupt(`the function '${name}' is called, but is not in the graph's library`);
      definition = { name, span, signature: readSignature(this.wire, this.wire.first(span, FunctionField.Signature)) };
      this.functions.set(name, definition);
    }
    return definition;
  }

  /** A function's nodes, what it returns by output name, and the nodes that must run though nothing uses them. */
  body({ span }: FunctionDef): { nodes: Map<string, Node>; returns: Map<string, string>; controls: string[] } {
    const { wire } = this;
    const texts = (field: number): [string, string][] =>
      [...wire.map(span, field)].map(([key, value]) => [key, wire.textOf(value)]);
    const controls = texts(FunctionField.ControlReturn).map(([, node]) => node);
    return { nodes: this.readNodes(span, FunctionField.Node), returns: new Map(texts(FunctionField.Return)), controls };
  }

  /** How many nodes a function has, and the functions that they name. It decodes only the nodes that can name one. */
  skim({ span }: FunctionDef): { size: number; references: string[] } {
    const { wire } = this;
    const nodes = wire.spans(span, FunctionField.Node);
    const references: string[] = [];
    for (let index = 0; index < nodes.length; index++) {
      const op = wire.first(nodes[index], NodeField.Op) === EMPTY ? "" : wire.word();
      if (!this.library.has(op) && !builtinSignature(op)?.takesFunctions) continue;
      for (const name of this.referencesOf(this.readNode(nodes[index], index))) references.push(name);
    }
    return { size: nodes.length, references };
  }

  referencesOf(node: Node): readonly string[] {
    if (this.library.has(node.op)) return [node.op];
    if (!builtinSignature(node.op)?.takesFunctions) return NONE;
    return [...this.attributesOf(node)].flatMap(([name, span]) =>
      name.startsWith("_") ? [] : functionsIn(this.wire, span),
    );
  }

  /** Undefined for a custom op that the file does not describe. */
  signatureOf(op: string): Signature | undefined {
    if (this.library.has(op)) return this.function(op).signature;
    const builtin = builtinSignature(op);
    const custom = builtin ? undefined : this.customOps().get(op);
    return custom ? readSignature(this.wire, custom) : builtin;
  }

  attributesOf(node: Node): Map<string, Span> {
    return this.wire.map(node.attributes, NodeField.Attribute);
  }

  attribute(node: Node, name: string): Attribute | undefined {
    const span = this.wire.lookUp(node.attributes, NodeField.Attribute, name);
    return span && readAttrValue(this.wire, span, this.file);
  }

  /** A placeholder's or a variable's. */
  shapeAttribute(node: Node): Shape | undefined {
    const shape = this.attribute(node, "shape");
    return shape && tf.shapeAttribute.decode(shape)?.dimensions;
  }

  private readNodes({ start, end }: Span, wanted: number): Map<string, Node> {
    const { wire } = this;
    const nodes = new Map<string, Node>();
    for (let at = start; at < end; ) {
      const span = wire.enter(at, end) === wanted ? wire.span() : undefined;
      at = wire.end;
      if (!span) continue;
      const node = this.readNode(span, nodes.size);
      nodes.set(node.name, node);
      if (nodes.size === node.index) corrupt("two nodes have one name", node.name);
    }
    return nodes;
  }

  private readNode(message: Span, index: number): Node {
    const { wire } = this;
    const inputs: string[] = [];
    const attributes = { start: 0, end: 0 };
    let controls: string[] | undefined;
    let name = "";
    let op = "";
    for (let at = message.start; at < message.end; at = wire.end) {
      const field = wire.enter(at, message.end);
      if (field === NodeField.Attribute) {
        if (attributes.end === 0) attributes.start = at;
        attributes.end = wire.end;
      } else if (field === NodeField.Input) {
        const input = wire.text();
        if (input[0] !== "^") inputs.push(input);
        else if (controls) controls.push(input.slice(1));
        else controls = [input.slice(1)];
      } else if (field === NodeField.Name) name = wire.text();
      else if (field === NodeField.Op) op = wire.word();
    }
    if (!name || !OP_NAME.test(op)) corrupt(`${wire.label} has a node with no valid name or op`);
    return { index, name, op, inputs, controls: controls ?? NONE, attributes };
  }
}
