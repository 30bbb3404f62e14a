// The text of ops, for modules of any size. Most go from the value `from` to the value `to`.

export const F = "tensor<4xf32>";
export const U = "tensor<*xf32>";
export const I = "tensor<i32>";
export const B = "tensor<i1>";
export const SHAPE = "tensor<1xi32>";
export const R = `tensor<!tf_type.resource<${F}>>`;
export const HANDLE = "tensor<!tf_type.resource>";
export const L = `tensor<!tf_type.variant<${F}>>`;
export const TOKEN = "!tf_executor.control";

export const times = (n, line) => Array.from({ length: Math.floor(n) }, (_, i) => line(i));
export const lines = (n, line) => times(n, line).join("\n");
export const constant = (name, value, type) =>
  `%${name} = "tf.Const"() {value = dense<${value}> : ${type}} : () -> ${type}`;
export const main = (body, type = F, more = "") =>
  `func.func @main(%x: ${F}, %p: ${B}, %n: ${I}${more}) -> (${type}) {
  ${constant("one", 1, I)}
  ${constant("most", 8, I)}
  ${constant("shape", 4, SHAPE)}
  ${body}\n}`;
const previous = (i, first = "%x") => (i ? `%v${i - 1}` : first);
export const last = (n) => `%v${Math.floor(n) - 1}`;
/** `n` steps, each from the value before it to its own. */
export const chain = (n, step, first = "%x") => lines(n, (i) => step(`%v${i}`, previous(i, first), i));
export const add = (to, from) => `${to} = "tf.AddV2"(${from}, %x) : (${F}, ${F}) -> ${F}`;
export const returning = (n, step, more) => main(`${chain(n, step)}\nreturn ${last(n)} : ${F}`, F, more);
export const variable = (to, name) =>
  `${to} = "tf.VarHandleOp"() {container = "", shared_name = "${name}"} : () -> ${R}`;
export const read = (to, from) => `${to} = "tf.ReadVariableOp"(${from}) : (${R}) -> ${F}`;
export const write = (to, from) => `"tf.AssignVariableOp"(${to}, ${from}) : (${R}, ${F}) -> ()`;
export const yields = (value, type, name = "tf.Yield") => `"${name}"(${value}) : (${type}) -> ()`;
export const branch = (to, inside, yielded, otherwise, type = F, on = "%p") =>
  `${to} = "tf.IfRegion"(${on}) ({\n${inside}\n${yields(yielded, type)}}, {${yields(otherwise, type)}}) {is_stateless = false} : (${B}) -> (${type})`;
/** A loop of 8 trips. `inside` goes from `${to}a` to `yielded`. */
export const loop = (to, from, inside, yielded, type = F) =>
  `${to}i, ${to} = "tf.WhileRegion"(%one, ${from}) ({^bb0(${to}j: ${I}, ${to}c: ${type}):
  ${to}t = "tf.Less"(${to}j, %most) : (${I}, ${I}) -> ${B}\n${yields(`${to}t`, B)}}, {^bb0(${to}j: ${I}, ${to}a: ${type}):
  ${inside}
  ${to}k = "tf.AddV2"(${to}j, %one) : (${I}, ${I}) -> ${I}
  ${yields(`${to}k, ${yielded}`, `${I}, ${type}`)}}) {is_stateless = false} : (${I}, ${type}) -> (${I}, ${type})`;
export const cluster = (to, inside, yielded) =>
  `${to} = "tf_device.cluster"() ({\n${inside}\ntf_device.return ${yielded} : ${F}}) {allow_soft_placement = true} : () -> ${F}`;
export const launch = (to, inside, yielded) =>
  `${to} = "tf_device.launch"() ({\n${inside}\ntf_device.return ${yielded} : ${F}}) {device = "CPU:0"} : () -> ${F}`;
export const whole = (wrap, inside, yielded, more) =>
  main(`${wrap("%out", inside, yielded)}\nreturn %out : ${F}`, F, more);
export const inLoop = (to, inside, yielded) => loop(to, "%x", inside, yielded);
export const graph = (nodes, fetched, types = F, more = "") =>
  `func.func @main(%x: ${F}, %p: ${B}${more}) -> ${F} attributes {tf.entry_function = {inputs = "", outputs = ""}} {
  %out = tf_executor.graph {\n${nodes}\ntf_executor.fetch ${fetched} : ${types}}\nreturn %out : ${F}\n}`;
export const node = (to, op, after = "") =>
  `${to}, ${to}c = tf_executor.island(${after}) wraps ${op.replace(/^.*? = /, "")}`;
export const island = (to, inside, yielded) =>
  `${to}, ${to}c = tf_executor.island {\n${inside}\ntf_executor.yield ${yielded} : ${F}}`;
export const newList = (to) => `${to} = "tf.TensorListReserve"(%shape, %most) : (${SHAPE}, ${I}) -> ${L}`;
export const setItem = (to, from) => `${to} = "tf.TensorListSetItem"(${from}, %n, %x) : (${L}, ${I}, ${F}) -> ${L}`;
export const withList = (inside, list) =>
  main(`${newList("%list")}\n${inside}
  %out = "tf.TensorListGetItem"(${list}, %n, %shape) : (${L}, ${I}, ${SHAPE}) -> ${F}\nreturn %out : ${F}`);
export const newStack = `%r = "tf.StackV2"(%most) {elem_type = f32, stack_name = "s"} : (${I}) -> ${HANDLE}`;
export const pushAndPop = (to, from) => `${to}p = "tf.StackPushV2"(%r, ${from}) : (${HANDLE}, ${F}) -> ${F}
  ${to} = "tf.StackPopV2"(%r) : (${HANDLE}) -> ${F}`;
export const newArray = `%r, %flow = "tf.TensorArrayV3"(%most) {dtype = f32, element_shape = #tf_type.shape<4>} : (${I}) -> (${HANDLE}, tensor<f32>)`;
export const writeAndRead = (to, from) =>
  `${to}f = "tf.TensorArrayWriteV3"(%r, %n, ${from}, %flow) : (${HANDLE}, ${I}, ${F}, tensor<f32>) -> tensor<f32>
  ${to} = "tf.TensorArrayReadV3"(%r, %n, ${to}f) : (${HANDLE}, ${I}, tensor<f32>) -> ${F}`;
export const update = (to, from, handle = "%r") => `${write(handle, from)}\n${read(to, handle)}`;
export const ownVariable = (to, from, i) => `${variable(`${to}r`, i)}\n${read(`${to}o`, `${to}r`)}
  ${to} = "tf.AddV2"(${to}o, ${from}) : (${F}, ${F}) -> ${F}\n${write(`${to}r`, to)}`;
export const send = (to, from, i) =>
  `${to} = "tf._XlaHostComputeMlir"(${from}) {send_key = "s${i}", recv_key = "r${i}"} : (${F}) -> ${F}`;
export const replicate = (inside, yielded) =>
  `%r:2 = tf_device.replicate([%x, %x] as %y: ${F}) {n = 2 : i32} {\n${inside}\ntf_device.return ${yielded} : ${F}}`;
export const sum = (n, name) => `%sum = "tf.AddN"(${times(n, name)}) : (${times(n, () => F)}) -> ${F}`;

export const unshaped = (text) => text.replaceAll(L, `tensor<!tf_type.variant<${U}>>`).replace("dense<4>", "dense<-1>");
