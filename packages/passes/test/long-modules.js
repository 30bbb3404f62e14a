// Modules with one long or wide block, each in the form that makes some passes work.

import {
  add,
  B,
  branch,
  chain,
  cluster,
  F,
  graph,
  I,
  inLoop,
  island,
  L,
  last,
  launch,
  lines,
  loop,
  main,
  newArray,
  newList,
  newStack,
  node,
  ownVariable,
  pushAndPop,
  R,
  read,
  replicate,
  returning,
  SHAPE,
  send,
  setItem,
  sum,
  TOKEN,
  times,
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

/** The lines that look variables up, and the others. */
function handlesApart(text) {
  const all = text.split("\n");
  return [true, false].map((is) => all.filter((line) => line.includes("VarHandleOp") === is).join("\n"));
}

/** One block of about `n` ops. */
export const LONG = {
  arithmetic: (n) => returning(n, add),
  unranked: (n) =>
    main(
      `${chain(n, (to, from, i) => `${to} = "tf.Tanh"(${from}) : (${i ? U : F}) -> ${U}`)}\nreturn ${last(n)} : ${U}`,
      U,
    ),
  dynamic: (n) => returning(n, add).replaceAll(F, "tensor<?xf32>"),
  identities: (n) => returning(n, (to, from) => `${to} = "tf.Identity"(${from}) : (${F}) -> ${F}`),
  constants: (n) =>
    returning(
      n / 2,
      (to, from, i) => `${to}c = "tf.Const"() {value = dense<${i % 999}.0> : ${F}} : () -> ${F}
    ${to} = "tf.AddV2"(${from}, ${to}c) : (${F}, ${F}) -> ${F}`,
    ),
  "shape arithmetic": (n) =>
    main(
      `%s = "tf.Shape"(%y) : (tensor<?xf32>) -> ${SHAPE}
    ${chain(n, (to, from) => `${to} = "tf.Maximum"(${from}, %s) : (${SHAPE}, ${SHAPE}) -> ${SHAPE}`, "%s")}
    %out = "tf.Reshape"(%y, ${last(n)}) : (tensor<?xf32>, ${SHAPE}) -> ${U}\nreturn %out : ${U}`,
      U,
      ", %y: tensor<?xf32>",
    ),
  "one sum": (n) => main(`${lines(n, (i) => add(`%v${i}`, "%x"))}\n${sum(n, (i) => `%v${i}`)}\nreturn %sum : ${F}`),
  "many results": (n) =>
    main(
      `${chain(n, add)}\nreturn ${times(n, (i) => `%v${i}`)} : ${times(n, () => F)}`,
      times(n, () => F),
    ),
  "unknown ops": (n) =>
    whole(
      cluster,
      chain(n, (to, from) => `${to} = "tf.Mystery"(${from}) : (${F}) -> ${F}`),
      last(n),
    ),
  "one variable": (n) => returning(n / 2, (to, from) => update(to, from), `, %r: ${R}`),
  "many variables": (n) => returning(n / 4, ownVariable),
  "variables in a cluster": (n) => {
    const [handles, rest] = handlesApart(chain(n / 4, ownVariable));
    return main(`${handles}\n${cluster("%out", rest, last(n / 4))}\nreturn %out : ${F}`);
  },
  "variables in a loop": (n) => {
    const [handles, rest] = handlesApart(
      chain(
        n / 5,
        (to, from, i) => `${ownVariable(to, from, i)}\n${variable(`${to}q`, `q${i}`)}\n${read(`${to}u`, `${to}q`)}`,
      ),
    );
    return main(`${handles}\n${inLoop("%out", rest, last(n / 5))}\nreturn %out : ${F}`);
  },
  "reads and unknown handles": (n) =>
    returning(
      n / 4,
      (to, from, i) => `${ownVariable(to, from, i)}\n${read(`${to}u`, "%u")}`,
      `, %w: tensor<1x!tf_type.resource<${F}>>`,
    ).replace("%v0r =", `%u = "tf.Squeeze"(%w) : (tensor<1x!tf_type.resource<${F}>>) -> ${R}\n%v0r =`),
  "saved variables": (n) => `module attributes {tf_saved_model.semantics} {
    ${lines(n / 3, (i) => `"tf_saved_model.global_tensor"() {sym_name = "g${i}", type = ${F}, value = dense<${i}.0> : ${F}} : () -> ()`)}
    func.func @main(%x: ${F} {tf_saved_model.index_path = [0]}, ${times(n / 3, (i) => `%r${i}: ${R} {tf_saved_model.bound_input = @g${i}}`)})
      -> (${F} {tf_saved_model.index_path = []}) attributes {tf_saved_model.exported_names = ["main"]} {
    ${chain(n / 3, (to, from, i) => `${read(`${to}o`, `%r${i}`)}\n${to} = "tf.Mul"(${from}, ${to}o) : (${F}, ${F}) -> ${F}`)}
    return ${last(n / 3)} : ${F}}}`,
  list: (n) => withList(chain(n, setItem, "%list"), last(n)),
  "many lists": (n) =>
    returning(
      n / 4,
      (to, from) => `${newList(`${to}l`)}\n${setItem(`${to}m`, `${to}l`).replace("%x", from)}
    ${to} = "tf.TensorListGetItem"(${to}m, %n, %shape) : (${L}, ${I}, ${SHAPE}) -> ${F}`,
    ),
  stack: (n) => main(`${newStack}\n${chain(n / 8, pushAndPop)}\nreturn ${last(n / 8)} : ${F}`),
  array: (n) => main(`${newArray}\n${chain(n / 8, writeAndRead)}\nreturn ${last(n / 8)} : ${F}`),
  "invariant ops": (n) => whole(inLoop, chain(n, add), last(n)),
  loops: (n) => returning(n / 6, (to, from) => loop(to, from, add(`${to}b`, `${to}a`), `${to}b`)),
  "loops over a list": (n) =>
    withList(
      chain(n / 6, (to, from) => loop(to, from, setItem(`${to}b`, `${to}a`), `${to}b`, L), "%list"),
      last(n / 6),
    ),
  "branches on one predicate": (n) =>
    whole(
      cluster,
      chain(n / 4, (to, from) => branch(to, add(`${to}b`, from), `${to}b`, from)),
      last(n / 4),
    ),
  "branches that cannot merge": (n) =>
    whole(
      cluster,
      chain(n / 5, (to, from) => `${add(`${to}a`, from)}\n${branch(to, add(`${to}b`, `${to}a`), `${to}b`, "%x")}`),
      last(n / 5),
    ),
  "branches on distant predicates": (n) =>
    whole(
      cluster,
      `${lines(n / 10, (i) => `%p${i} = "tf.LogicalNot"(%p) : (${B}) -> ${B}`)}
    ${chain(2 * Math.floor(n / 10), (to, from, i) => branch(to, add(`${to}b`, from), `${to}b`, "%x", F, `%p${i % Math.floor(n / 10)}`))}`,
      last(2 * Math.floor(n / 10)),
    ),
  calls: (n) =>
    `${returning(n / 2, (to, from) => `${to} = "tf.PartitionedCall"(${from}) {f = @f} : (${F}) -> ${F}`)}
    func.func private @f(%x: ${F}) -> ${F} {${add("%y", "%x")}\nreturn %y : ${F}}`,
  functions: (n) =>
    `${returning(n / 4, (to, from, i) => `${to} = func.call @f${i}(${from}) : (${F}) -> ${F}`)}
    ${lines(n / 4, (i) => `func.func private @f${i}(%x: ${F}) -> ${F} {${add("%y", "%x")}\nreturn %y : ${F}}`)}`,
  clusters: (n) => returning(n / 3, (to, from) => cluster(to, add(`${to}b`, from), `${to}b`)),
  launches: (n) => returning(n / 3, (to, from) => launch(to, add(`${to}b`, from), `${to}b`)),
  "one launch": (n) => whole(launch, chain(n, add), last(n)),
  replicas: (n) =>
    graph(island("%i", replicate(chain(n / 2, add), last(n / 2)), "%r#0"), "%i").replace(
      /%i, %ic = (.*)tf_executor.yield %r#0 : [^}]*/s,
      `%i, %j, %ic = $1tf_executor.yield %r#0, %r#1 : ${F}, ${F}`,
    ),
  transfers: (n) => returning(n / 4, send),
  islands: (n) =>
    graph(
      chain(n / 3, (to, from) => node(to, add(to, from))),
      last(n / 3),
    ),
  "fetched islands": (n) =>
    graph(
      lines(n / 3, (i) => node(`%v${i}`, add("%y", "%x"))),
      `%x, ${times(n / 3, (i) => `%v${i}c`)}`,
      `${F}, ${times(n / 3, () => TOKEN)}`,
    ),
  "one island": (n) => graph(island("%i", chain(n / 4, ownVariable), last(n / 4)), "%i"),
  switches: (n) =>
    graph(
      chain(
        n / 5,
        (to, from) => `${to}s:3 = tf_executor.Switch ${from}, %p : ${F}
    ${node(`${to}b`, `%y = "tf.Neg"(${to}s#0) : (${F}) -> ${F}`)}
    ${to}, ${to}w, ${to}c = tf_executor.Merge ${to}b, ${to}s#1 : ${F}`,
      ),
      last(n / 5),
    ),
  frames: (n) =>
    graph(
      chain(
        n / 12,
        (to, from, i) => `${to}n:3 = tf_executor.NextIteration.Source : ${F}
    ${to}e:2 = tf_executor.Enter ${from} frame "f${i}" : ${F}
    ${to}p:2 = tf_executor.Enter %p frame "f${i}" constant : ${B}
    ${to}m:3 = tf_executor.Merge ${to}e#0, ${to}n#0 : ${F}
    ${node(`${to}t`, `%y = "tf.Identity"(${to}p#0) : (${B}) -> ${B}`, `${to}m#2`)}
    ${to}l:2 = tf_executor.LoopCond ${to}t : ${B}
    ${to}s:3 = tf_executor.Switch ${to}m#0, ${to}l#0 : ${F}
    ${node(`${to}b`, `%y = "tf.Neg"(${to}s#1) : (${F}) -> ${F}`)}
    tf_executor.NextIteration.Sink [${to}n#1] ${to}b : ${F}
    ${to}, ${to}c = tf_executor.Exit ${to}s#0 : ${F}`,
      ),
      last(n / 12),
    ),
  "chains of a loop": (n) => {
    const count = Math.floor(n / 3);
    const [handles, types, parameters] = [(i) => `%r${i}`, () => R, (i) => `%r${i}: ${R}`].map((it) =>
      times(count, it),
    );
    return `func.func @main(%x: ${F}, ${parameters}) {
      %0:${count + 1} = "tf.While"(%x, ${handles}) {cond = @test, body = @step, is_stateless = false} : (${F}, ${types}) -> (${F}, ${types})\nreturn}
    func.func private @test(%x: ${F}, ${parameters}) -> ${B} {%t = "tf.Const"() {value = dense<true> : ${B}} : () -> ${B}\nreturn %t : ${B}}
    func.func private @step(%x: ${F}, ${parameters}) -> (${F}, ${types}) {%out:${count + 1} = tf_executor.graph {
      ${lines(count, (i) => `%c${i} = tf_executor.island wraps ${write(`%r${i}`, "%x")}`)}
      tf_executor.fetch %x, ${handles}, ${times(count, (i) => `%c${i}`)} : ${F}, ${types}, ${times(count, () => TOKEN)}}
      return ${times(count + 1, (i) => `%out#${i}`)} : ${F}, ${types}}`;
  },
  "writes after an unknown op": (n) =>
    LONG["one variable"](n).replace("%shape =", `"tf.Mystery"() : () -> ()\n%shape =`),
  "a handle that is one of two": (n) =>
    main(`${variable("%a", "a")}\n${variable("%b", "b")}\n${branch("%r", "", "%a", "%b", R)}
    ${chain(n / 2, (to, from) => `${to} = "tf.Identity"(${from}) : (${R}) -> ${R}\n${read(`${to}u`, to)}`, "%r")}\nreturn %x : ${F}`),
  "a chain of handles": (n) =>
    main(`%r = "tf.Mystery"() : () -> ${R}
    ${chain(n / 2, (to, from) => `${to} = "tf.Identity"(${from}) : (${R}) -> ${R}\n${write(to, "%x")}`, "%r")}\nreturn %x : ${F}`),
  "branches over their own variables": (n) =>
    returning(
      n / 6,
      (to, from, i) => `${variable(`${to}r`, i)}\n${branch(to, update(`${to}b`, from, `${to}r`), `${to}b`, from)}`,
    ),
  "loops over their own variables": (n) =>
    returning(
      n / 9,
      (to, from, i) => `${variable(`${to}r`, i)}\n${loop(to, from, update(`${to}b`, `${to}a`, `${to}r`), `${to}b`)}`,
    ),
  "lists of unknown shape": (n) =>
    unshaped(
      main(
        `${chain(
          n / 4,
          (to, from, i) => `${newList(`${to}l`)}
    ${to}m = "tf.TensorListSetItem"(${to}l, %n, ${from}) : (${L}, ${I}, ${i ? U : F}) -> ${L}
    ${to} = "tf.TensorListGetItem"(${to}m, %n, %shape) : (${L}, ${I}, ${SHAPE}) -> ${U}`,
        )}\nreturn ${last(n / 4)} : ${U}`,
        U,
      ),
    ),
  stacks: (n) => returning(n / 8, (to, from) => `${newStack}\n${pushAndPop(to, from)}`.replaceAll("%r", `${to}r`)),
  arrays: (n) =>
    returning(n / 8, (to, from) => `${newArray}\n${writeAndRead(to, from)}`.replace(/%(r|flow)/g, `${to}_$1`)),
  "a wide loop": (n) => {
    const [types, args] = [() => F, (i) => `%a${i}: ${F}`].map((it) => times(n, it));
    return main(`%w:${n} = "tf.WhileRegion"(${times(n, () => "%x")}) ({^bb0(${args}): ${yields("%p", B)}}, {^bb0(${args}):
    ${lines(n, (i) => (i % 2 ? add(`%b${i}`, `%a${i}`) : `%b${i} = "tf.Identity"(%a${i}) : (${F}) -> ${F}`))}
    ${yields(
      times(n, (i) => `%b${i}`),
      types,
    )}}) {is_stateless = true} : (${types}) -> (${types})
    ${sum(n / 2, (i) => `%w#${i}`)}\nreturn %sum : ${F}`);
  },
  "a wide branch": (n) => {
    const types = times(n, () => F);
    return main(`${branch(
      `%w:${n}`,
      chain(n, add),
      times(n, (i) => (i % 2 ? `%v${i}` : "%x")),
      times(n, () => "%x"),
      types,
    )}
    ${sum(n / 2, (i) => `%w#${i}`)}\nreturn %sum : ${F}`);
  },
  "a wide call": (n) =>
    `${main(`${chain(n, add)}\n%w = func.call @f(${times(n, (i) => `%v${i}`)}) : (${times(n, () => F)}) -> ${F}\nreturn %w : ${F}`)}
    func.func private @f(${times(n, (i) => `%a${i}: ${F}`)}) -> ${F} {${sum(n / 2, (i) => `%a${i}`)}\nreturn %sum : ${F}}`,
  cases: (n) =>
    main(
      `%w = "tf.CaseRegion"(%n) (${times(n / 2, () => `{${add("%y", "%x")}\n${yields("%y", F)}}`)}) {is_stateless = true} : (${I}) -> ${F}\nreturn %w : ${F}`,
    ),
  blocks: (n) =>
    main(`${chain(n / 2, (to, from, i) => `cf.br ^b${i}\n^b${i}:\n${add(to, from)}`)}\nreturn ${last(n / 2)} : ${F}`),
  reshapes: (n) =>
    returning(
      n / 2,
      (to, from) => `${to}s = "tf.Shape"(${from}) : (${F}) -> ${SHAPE}
    ${to}t = "tf.Tanh"(${from}) : (${F}) -> ${F}\n${to} = "tf.Reshape"(${to}t, ${to}s) : (${F}, ${SHAPE}) -> ${F}`,
    ).replaceAll(F, "tensor<?xf32>"),
  "an unknown rank": (n) => returning(n, add).replaceAll(F, U),
  "sizes from data": (n) =>
    main(
      `${chain(
        n / 2,
        (to, from) => `${to} = "tf.AddV2"(${from}, %shape) : (${SHAPE}, ${SHAPE}) -> ${SHAPE}
    ${to}r = "tf.Reshape"(%x, ${to}) : (${F}, ${SHAPE}) -> tensor<?xf32>`,
        "%s",
      )}
    return ${times(n / 2, (i) => `%v${i}r`)} : ${times(n / 2, () => "tensor<?xf32>")}`,
      times(n / 2, () => "tensor<?xf32>"),
      `, %s: ${SHAPE}`,
    ),
  assertions: (n) => returning(n / 2, (to, from) => `${add(to, from)}\n"tf.Assert"(%p, ${to}) : (${B}, ${F}) -> ()`),
  "a ladder of islands": (n) =>
    graph(
      chain(
        n / 10,
        (to, from, i) => `${node(`${to}a`, add(to, from))}\n${to}k = tf_executor.ControlTrigger ${to}ac
    ${node(`${to}b`, add(to, from))}\n${node(to, add(to, `${to}b`), i ? `%v${i - 1}k` : "")}`,
      ),
      last(n / 10),
    ),
  "controls on one island": (n) =>
    graph(
      `${chain(n / 3, (to, from) => node(to, add(to, from)))}\n%k = tf_executor.ControlTrigger ${times(n / 3, (i) => `%v${i}c`)}`,
      "%x, %k",
      `${F}, ${TOKEN}`,
    ),
  "empty islands": (n) =>
    graph(
      lines(n / 2, (i) => `%c${i} = tf_executor.island(${i ? `%c${i - 1}` : ""}) {tf_executor.yield}`),
      `%x, ${times(n / 2, (i) => `%c${i}`)}`,
      `${F}, ${times(n / 2, () => TOKEN)}`,
    ),
  graphs: (n) =>
    returning(
      n / 5,
      (to, from) => `${to} = tf_executor.graph {${node(`${to}i`, add(to, from))}\ntf_executor.fetch ${to}i : ${F}}`,
    ),
  hlo: (n) => returning(n, (to, from) => `${to} = mhlo.add ${from}, %x : ${F}`),
  "tfl loops": (n) =>
    returning(
      n / 4,
      (to, from) => `${to} = "tfl.while"(${from}) ({^bb0(%a: ${F}): ${yields("%p", B, "tfl.yield")}}, {^bb0(%a: ${F}):
    %b = tfl.add %a, %x : ${F}\n${yields("%b", F, "tfl.yield")}}) : (${F}) -> ${F}`,
    ),
};
