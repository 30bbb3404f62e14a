/** The variables that the compiled part of a graph uses, with their saved values. */

import { tf } from "@passmill/dialects";
import { type Attribute, meetTypes, type TensorType, tensorType } from "@passmill/ir";
import { corrupt, type Findings, goingOn, refuse } from "./errors.ts";
import type { Node } from "./graph/graph-def.ts";
import { reachedInOrder } from "./graph/order.ts";
import { isVariable } from "./graph/references.ts";
import type { Model } from "./model.ts";

interface Variable {
  readonly key: string;
  /** The nodes that stand for it. */
  readonly aliases: readonly Node[];
  readonly type: TensorType;
  readonly value: Attribute | undefined;
}

export function variablesAmong(model: Model, reached: readonly Node[], findings: Findings): Variable[] {
  return [...aliasesAmong(model, reached, findings)].map(([key, aliases]) => ({
    key,
    aliases,
    ...savedVariable(model, aliases),
  }));
}

/** The variables' nodes, by their shared names. */
function aliasesAmong(
  { graph, initializers }: Model,
  reached: readonly Node[],
  findings: Findings,
): Map<string, Node[]> {
  const keyOf = (node: Node): string => {
    const [container, name] = ["container", "shared_name"]
      .map((key) => graph.attribute(node, key))
      .map((it) => (it?.kind === "string" ? it.value : ""));
    return (container && `${container}/`) + (name && name !== tf.ANONYMOUS_NAME ? name : node.name);
  };
  const variables = new Map<string, Node[]>();
  for (const node of reached.filter(isVariable)) {
    const key = keyOf(node);
    variables.set(key, [...(variables.get(key) ?? []), node]);
  }
  for (const node of reachedInOrder(graph.nodes, initializers)) {
    if (!isVariable(node) || !variables.has(keyOf(node))) continue;
    const message = "the model's initializer may change a variable after it is restored";
    const remedy = "Run the initializer, and save the model again without it.";
    goingOn(findings, () => refuse("initializer", "unsupported", message, remedy, node.name));
  }
  return variables;
}

function savedVariable(model: Model, aliases: readonly Node[]): Pick<Variable, "type" | "value"> {
  const [node] = aliases;
  const dtype = model.graph.attribute(node, "dtype");
  if (dtype?.kind !== "type") corrupt("a variable has no data type", node.name);
  const declared = tensorType(model.graph.shapeAttribute(node), dtype.value);
  const value = aliases.map((alias) => model.savedValue(alias)).find(Boolean);
  const type = value && "type" in value && value.type?.kind === "tensor" ? value.type : declared;
  // Old reference variables spell an unknown shape as a scalar's.
  if (!meetTypes(type, declared) && !(node.op === "Variable" && type.element === declared.element)) {
    corrupt(`the variable is a ${declared.text}, but its saved value is a ${type.text}`, node.name);
  }
  return { type, value };
}
