// Modules with deeply nested regions or calls, each in the form that makes some passes work.

import {
  add,
  B,
  branch,
  cluster,
  F,
  graph,
  HANDLE,
  I,
  island,
  L,
  launch,
  lines,
  loop,
  main,
  newArray,
  newList,
  newStack,
  node,
  pushAndPop,
  R,
  read,
  SHAPE,
  send,
  setItem,
  U,
  unshaped,
  update,
  variable,
  whole,
  withList,
  write,
  writeAndRead,
  yields,
} from "./module-parts.js";

/** `wrap(to, from, inside, yielded)` puts `inside`, which starts from the value that it returns, in a region. */
function nest(depth, first, wrap, innermost, entering = (to) => `${to}a`) {
  const from = (i) => (i ? entering(`%v${i - 1}`, first) : first);
  let text = innermost(`%v${depth}`, from(depth));
  for (let i = depth - 1; i >= 0; i--) text = wrap(`%v${i}`, from(i), text, `%v${i + 1}`);
  return text;
}

const captured = (_, first) => first;
const listLoop = (to, from, inside, yielded) => loop(to, from, inside, yielded, L);
const nested = (text, more) => main(`${text}\nreturn %v0 : ${F}`, F, more);
const scoped = (wrap) => (to, _, inside, yielded) => wrap(to, inside, yielded);
const hloLoop = (to, from, inside, yielded) =>
  `${to} = "mhlo.while"(${from}) ({^bb0(${to}a: ${F}): ${yields("%p", B, "mhlo.return")}}, {^bb0(${to}a: ${F}):
  ${inside}\n${yields(yielded, F, "mhlo.return")}}) : (${F}) -> ${F}`;

/** Regions that are nested `n` deep. */
export const NESTED = {
  "loops over a list": (n) => withList(nest(n, "%list", listLoop, setItem), "%v0"),
  "loops over a list of unknown shape": (n) => unshaped(NESTED["loops over a list"](n)),
  "loops that pass a list on": (n) =>
    withList(
      nest(n, "%list", listLoop, (to, from) => `${to} = "tf.Identity"(${from}) : (${L}) -> ${L}`),
      "%v0",
    ),
  "loops that push": (n) =>
    withList(
      nest(n, "%list", listLoop, (to, from) => `${to} = "tf.TensorListPushBack"(${from}, %x) : (${L}, ${F}) -> ${L}`),
      "%v0",
    ).replace("TensorListReserve", "EmptyTensorList"),
  "branches over a list": (n) =>
    withList(
      nest(n, "%list", (to, from, inside, yielded) => branch(to, inside, yielded, from, L), setItem, captured),
      "%v0",
    ),
  "loops that grow a tensor": (n) =>
    main(
      `%y = "tf.Identity"(%x) : (${F}) -> ${U}
    ${nest(
      n,
      "%y",
      (to, from, inside, yielded) => loop(to, from, inside, yielded, U),
      (to, from) => `%axis = "tf.Const"() {value = dense<0> : ${I}} : () -> ${I}
    ${to} = "tf.ConcatV2"(${from}, %x, %axis) : (${U}, ${F}, ${I}) -> ${U}`,
    )}\nreturn %v0 : ${U}`,
      U,
    ),
  "loops over a variable": (n) => nested(nest(n, "%x", loop, update), `, %r: ${R}`),
  "loops in a cluster": (n) => whole(cluster, nest(n, "%x", loop, update), "%v0", `, %r: ${R}`),
  "loops over a stack": (n) => nested(`${newStack}\n${nest(n, "%x", loop, pushAndPop)}`),
  "loops over an array": (n) => nested(`${newArray}\n${nest(n, "%x", loop, writeAndRead)}`),
  "pairs of branches": (n) =>
    whole(
      cluster,
      nest(
        n,
        "%x",
        (to, from, inside, yielded) =>
          `${branch(`${to}b`, inside, yielded, from)}\n${branch(to, add(`${to}c`, `${to}b`), `${to}c`, from)}`,
        add,
        captured,
      ),
      "%v0",
    ),
  clusters: (n) => nested(nest(n, "%x", scoped(cluster), update, captured), `, %r: ${R}`),
  launches: (n) => nested(nest(n, "%x", scoped(launch), add, captured)),
  graphs: (n) =>
    nested(
      nest(
        n / 2,
        "%x",
        (to, _, inside, yielded) =>
          `${to} = tf_executor.graph {${island(`${to}i`, `${inside}\n${add(`${to}b`, yielded)}`, `${to}b`)}\ntf_executor.fetch ${to}i : ${F}}`,
        add,
        captured,
      ),
    ),
  switches: (n) =>
    graph(
      nest(
        n,
        "%x",
        (to, from, inside, yielded) => {
          const on = from === "%x" ? "%p" : from.replace(/a$/, "p");
          return `${to}o, ${to}a, ${to}s = tf_executor.Switch ${from}, ${on} : ${F}
      ${to}q, ${to}r, ${to}t = tf_executor.Switch ${on}, ${on} : ${B}\n${node(`${to}p`, `%y = "tf.LogicalNot"(${to}r) : (${B}) -> ${B}`)}
      ${inside}\n${to}, ${to}w, ${to}c = tf_executor.Merge ${to}o, ${yielded} : ${F}`;
        },
        (to, from) => node(to, `%y = "tf.Neg"(${from}) : (${F}) -> ${F}`),
      ),
      "%v0",
    ),
  "hlo loops": (n) => nested(nest(n, "%x", hloLoop, (to, from) => `${to} = mhlo.add ${from}, %x : ${F}`)),
  transfers: (n) => nested(nest(n, "%x", hloLoop, (to, from) => send(to, from, 0))),
  "tfl loops": (n) =>
    nested(nest(n, "%x", hloLoop, add))
      .replaceAll("mhlo.while", "tfl.while")
      .replaceAll("mhlo.return", "tfl.yield"),
};

/** `n` functions. `call(callee)` goes from %a to %b in each but the last, where `end` does. */
function functions(n, type, call, end, start = "", first = "%x", finish = `return %b : ${F}`) {
  const parameters = `%a: ${type}, %x: ${F}, %p: ${B}, %n: ${I}`;
  const types = `(${type}, ${F}, ${B}, ${I})`;
  const callees = lines(
    n,
    (i) => `func.func private @f${i}(${parameters}) -> ${type} {
    ${i + 1 < n ? call(`@f${i + 1}`, types, type) : end}\nreturn %b : ${type}}`,
  );
  return `${main(`${start}\n%b = func.call @f0(${first}, %x, %p, %n) : ${types} -> ${type}\n${finish}`)}\n${callees}`;
}

const CALLERS = {
  calls: (callee, types, type) =>
    `%b = "tf.StatefulPartitionedCall"(%a, %x, %p, %n) {f = ${callee}} : ${types} -> ${type}`,
  "plain calls": (callee, types, type) => `%b = func.call ${callee}(%a, %x, %p, %n) : ${types} -> ${type}`,
  branches: (callee, types, type) =>
    `%b = "tf.If"(%p, %a, %x, %p, %n) {then_branch = ${callee}, else_branch = ${callee}, is_stateless = false} : (${B}, ${types.slice(1)} -> ${type}`,
  "double calls": (callee, types, type) =>
    `%c = func.call ${callee}(%a, %x, %p, %n) : ${types} -> ${type}\n%b = func.call ${callee}(%c, %x, %p, %n) : ${types} -> ${type}`,
};
const same = (type) => `%b = "tf.Identity"(%a) : (${type}) -> ${type}`;
const CARGOES = {
  "a tensor": (n, call, end = add("%b", "%a")) => functions(n, F, call, end),
  "an unranked tensor": (n, call, end = same(U)) =>
    functions(
      n,
      U,
      call,
      end,
      `%y = "tf.Identity"(%x) : (${F}) -> ${U}`,
      "%y",
      `%out = "tf.Identity"(%b) : (${U}) -> ${F}\nreturn %out : ${F}`,
    ),
  "a list": (n, call, end = setItem("%b", "%a")) =>
    functions(
      n,
      L,
      call,
      end,
      newList("%list"),
      "%list",
      `%out = "tf.TensorListGetItem"(%b, %n, %shape) : (${L}, ${I}, ${SHAPE}) -> ${F}\nreturn %out : ${F}`,
    ),
  "a variable": (n, call, end = `${write("%a", "%x")}\n${same(R)}`) =>
    functions(
      n,
      R,
      call,
      end,
      variable("%r", "r"),
      "%r",
      `${cluster("%out", `%c = func.call @f0(%r, %x, %p, %n) : (${R}, ${F}, ${B}, ${I}) -> ${R}\n${read("%y", "%r")}`, "%y")}\nreturn %out : ${F}`,
    ),
  "a stack": (n, call, end = `${pushAndPop("%y", "%x").replaceAll("%r", "%a")}\n${same(HANDLE)}`) =>
    functions(n, HANDLE, call, end, newStack, "%r", `return %x : ${F}`),
  "an array": (
    n,
    call,
    end = `%flow = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>\n${writeAndRead("%y", "%x").replaceAll("%r", "%a")}\n${same(HANDLE)}`,
  ) => functions(n, HANDLE, call, end, newArray, "%r", `return %x : ${F}`),
  "a transfer": (n, call, end = send("%b", "%a", 0)) => functions(n, F, call, end),
};

function everyChain(build) {
  return Object.fromEntries(
    Object.entries(CALLERS).flatMap(([how, call]) =>
      Object.entries(CARGOES).map(([what, carry]) => [`${how} with ${what}`, (n) => build(carry(n, call), n)]),
    ),
  );
}

/** Calls that are `n` deep. */
export const DEEP = everyChain((text) => text);

/** The same, but the last function also calls the first. */
export const RECURSIVE = everyChain((text, n) =>
  text.replace(
    new RegExp(`@f${n - 1}\\(%a: (.*?), %x.*\\n`),
    (header, type) => `${header}%again = func.call @f0(%a, %x, %p, %n) : (${type}, ${F}, ${B}, ${I}) -> ${type}\n`,
  ),
);
