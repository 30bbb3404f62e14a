// A model as MLIR text, in the form that TensorFlow exports.

import { closeSync, openSync, writeSync } from "node:fs";

function typeText({ dtype, shape, held }) {
  const element = /\d/.test(dtype) ? dtype : `!tf_type.${dtype}${held ? `<${typeText(held)}>` : ""}`;
  return `tensor<${shape.map((size) => `${size < 0 ? "?" : size}x`).join("")}${element}>`;
}

function attributeText(value) {
  if (value.tensor) {
    const { data, type } = value.tensor;
    return `dense<"0x${Buffer.from(data.buffer).toString("hex")}"> : ${typeText(type)}`;
  }
  return value.fn ? `@${value.fn}` : (value.dtype ?? JSON.stringify(value));
}

const nameOf = ({ node, index, name }) => (node ? `%${node.name}#${index}` : `%${name}`);
const namesOf = (values) => values.map(nameOf).join(", ");
const typesOf = (values) => values.map(({ type }) => typeText(type)).join(", ");

function* functionLines({ name, inputs, nodes, outputs }, variables) {
  const argument = (it) => `${nameOf(it)}: ${typeText(it.type)}`;
  const bound = (variables ?? []).map((it) => `${argument(it)} {tf_saved_model.bound_input = @${it.name}}`);
  const list = [...inputs.map(argument), ...bound].join(", ");
  yield `func.func ${variables ? "" : "private "}@${name}(${list}) -> (${typesOf(outputs)}) {`;
  for (const { name, op, operands, attributes, results } of nodes) {
    const entries = Object.entries(attributes).map(([key, value]) => `${key} = ${attributeText(value)}`);
    if (op === "If" || op === "While") entries.push("is_stateless = false");
    const head = results.length ? `%${name}:${results.length} = ` : "";
    yield `  ${head}"tf.${op}"(${namesOf(operands)}) {${entries.join(", ")}} : (${typesOf(operands)}) -> (${typesOf(results)})`;
  }
  yield `  return ${namesOf(outputs)} : ${typesOf(outputs)}\n}`;
}

export function writeMlir({ main, functions, variables }, path) {
  const file = openSync(path, "w");
  const write = (line) => writeSync(file, `${line}\n`);
  for (const { name, type, value } of variables) {
    const attributes = `is_mutable, sym_name = "${name}", type = ${typeText(type.held)}, value = ${attributeText({ tensor: value })}`;
    write(`"tf_saved_model.global_tensor"() {${attributes}} : () -> ()`);
  }
  for (const line of functionLines(main, variables)) write(line);
  for (const body of functions) for (const line of functionLines(body)) write(line);
  closeSync(file);
}
