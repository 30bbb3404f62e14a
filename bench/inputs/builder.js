// A model in no format: functions of TensorFlow nodes. mlir.js and graph.js spell it.
//
// An attribute is an integer, a boolean, a string, a list of integers, or { fn }, { dtype }, { shape } or { tensor }.

export const tensor = (dtype, ...shape) => ({ dtype, shape });
export const f32 = (...shape) => tensor("f32", ...shape);
export const i32 = (...shape) => tensor("i32", ...shape);
export const BOOL = tensor("i1");
export const handle = (dtype, held) => ({ dtype, shape: [], held });
export const range = (length) => Array.from({ length }, (_, i) => i);

class Body {
  nodes = [];
  inputs = [];
  outputs = [];

  constructor(model, name) {
    this.model = model;
    this.name = name;
  }

  input(type) {
    const value = { name: `in${this.inputs.length}`, type };
    this.inputs.push(value);
    return value;
  }

  /** The op's results. */
  node(op, operands, types, attributes = {}) {
    const node = { name: `n${this.nodes.length}`, op, operands, attributes };
    node.results = types.map((type, index) => ({ node, index, type }));
    this.nodes.push(node);
    return node.results;
  }

  /** For an op with one result, which by default has its first operand's type. */
  op(op, operands, attributes, type = operands[0].type) {
    return this.node(op, operands, [type], attributes)[0];
  }

  /** A number gives a scalar, and a list a vector. */
  ints(values) {
    const type = Array.isArray(values) ? i32(values.length) : i32();
    return this.op("Const", [], { value: { tensor: { type, data: Int32Array.from([values].flat()) } } }, type);
  }

  weights(...shape) {
    return this.op("Const", [], { value: { tensor: this.model.weights(shape) } }, f32(...shape));
  }

  call(callee, operands) {
    const types = callee.outputs.map(({ type }) => type);
    return this.node("StatefulPartitionedCall", operands, types, { f: { fn: callee.name } });
  }
}

export class Model {
  main = new Body(this, "main");
  functions = [];
  /** Each is a handle in `main`, with its saved `value`. */
  variables = [];
  #seed = 1;

  /** `build` takes the body and its arguments, and returns its results. */
  function(types, build) {
    const body = new Body(this, `f${this.functions.length}`);
    this.functions.push(body);
    body.outputs = build(body, ...types.map((type) => body.input(type)));
    return body;
  }

  variable(...shape) {
    const name = `v${this.variables.length}`;
    this.variables.push({ name, type: handle("resource", f32(...shape)), value: this.weights(shape) });
    return this.variables.at(-1);
  }

  /** The same on every run, positive, and unlike any other tensor's, so that no pass can merge them. */
  weights(shape) {
    const data = new Float32Array(shape.reduce((a, b) => a * b, 1));
    let seed = this.#seed;
    for (let i = 0; i < data.length; i++) {
      seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
      data[i] = 0.5 + seed / 2 ** 32;
    }
    this.#seed = seed;
    return { type: f32(...shape), data };
  }
}
