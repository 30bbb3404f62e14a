// Small GraphDefs in text form, and MLIR constants.

const shapeOf = (sizes) => (sizes ? sizes.map((size) => `dim { size: ${size} }`).join(" ") : "unknown_rank: true");

export const type = (name) => `type: DT_${name}`;

export function node(name, op, inputs = [], attributes = { T: type("FLOAT") }) {
  const listed = Object.entries(attributes).map(([key, value]) => `attr { key: "${key}" value { ${value} } }`);
  return `node { name: "${name}" op: "${op}" ${inputs.map((input) => `input: "${input}"`).join(" ")} ${listed.join(" ")} }`;
}

export const input = (name, sizes, dtype = "FLOAT") =>
  node(name, "Placeholder", [], { dtype: type(dtype), shape: `shape { ${shapeOf(sizes)} }` });

export function constant(name, dtype, sizes, values) {
  const field = { FLOAT: "float_val", INT32: "int_val", STRING: "string_val" }[dtype];
  const elements = values.map((value) => `${field}: ${JSON.stringify(value)}`).join(" ");
  const value = `tensor { dtype: DT_${dtype} tensor_shape { ${shapeOf(sizes)} } ${elements} }`;
  return node(name, "Const", [], { dtype: type(dtype), value });
}

export const graph = (...nodes) => `${nodes.flat().join("\n")}\nversions { producer: 1000 }\n`;

/** `count` Tanh nodes in a row after `from`, of which the last is `name`. */
export function chain(from, name, count) {
  const names = [from, ...Array.from({ length: count - 1 }, (_, i) => `${name}_${i}`), name];
  return names.slice(1).map((it, i) => node(it, "Tanh", [names[i]]));
}

export const floats = (count, first) => Buffer.from(Float32Array.from({ length: count }, (_, i) => first + i).buffer);
export const dense = (count, first) => `dense<"0x${floats(count, first).toString("hex")}"> : tensor<${count}xf32>`;
