// Random integer programs with branches, loops, calls and two variables, spelled with functions or as a
// TensorFlow 1 graph. A statement names a value by its place among those in scope, counted back from the last.

import fc from "fast-check";

const I = "tensor<i32>";
const B = "tensor<i1>";
const R = "tensor<!tf_type.resource<tensor<i32>>>";
const place = fc.nat(5);
const variable = fc.nat(1);

function blocks(depth) {
  const plain = [
    fc.record({ kind: fc.constantFrom("AddV2", "Sub", "Mul"), x: place, y: place }),
    fc.record({ kind: fc.constant("const"), value: fc.integer({ min: -1, max: 3 }) }),
    fc.record({ kind: fc.constant("read"), variable }),
    fc.record({ kind: fc.constant("write"), variable, x: place }),
  ];
  const block = depth && blocks(depth - 1);
  const nested = depth
    ? [
        fc.record({ kind: fc.constant("if"), x: place, y: place, flag: fc.boolean(), yes: block, no: block }),
        fc.record({ kind: fc.constant("loop"), x: place, y: place, trips: fc.nat(2), body: block }),
        fc.record({ kind: fc.constant("call"), body: block }),
      ]
    : [];
  return fc.record({
    statements: fc.array(fc.oneof(...plain, ...nested), { maxLength: 5 }),
    results: fc.tuple(place, place),
  });
}

export const programs = blocks(3);

const SIGNATURE = `(%p: ${B}, %v0: ${R}, %v1: ${R}, %a: ${I}, %b: ${I}) -> (${I}, ${I})`;
const pick = (scope, back) => scope.at(-1 - (back % scope.length));
const repeat = (type, count) => new Array(count).fill(type).join(", ");

/** Builds a block with `dialect`, whose `op` takes operands as [name, type] and gives the result's name. */
function build({ statements, results }, values, dialect) {
  const scope = [...values];
  for (const statement of statements) {
    const { kind } = statement;
    const [x, y] = [statement.x, statement.y].map((back) => [pick(scope, back ?? 0), I]);
    const handle = [`%v${statement.variable}`, R];
    if (kind === "const") scope.push(constant(dialect, statement.value));
    else if (kind === "read") scope.push(dialect.effect("ReadVariableOp", [handle], I));
    else if (kind === "write") dialect.effect("AssignVariableOp", [handle, x], "()");
    else if (kind === "if") {
      scope.push(...dialect.branch(statement.flag ? "%p" : dialect.op("Less", [x, y], B), statement, scope));
    } else if (kind === "loop") scope.push(...dialect.loop([constant(dialect, 0), x[0], y[0]], statement, scope));
    else if (kind === "call") scope.push(...dialect.call(statement.body, scope));
    else scope.push(dialect.op(kind, [x, y], I));
  }
  return results.map((back) => pick(scope, back));
}

const constant = (dialect, value) => dialect.op("Const", [], I, `{value = dense<${value}> : ${I}}`);
const withConstant = (dialect, name, x, value, type) =>
  dialect.op(
    name,
    [x, constant(dialect, value)].map((it) => [it, I]),
    type,
  );

function generic(name, operands, type, attributes = "") {
  const [names, types] = [0, 1].map((side) => operands.map((operand) => operand[side]).join(", "));
  return `"tf.${name}"(${names}) ${attributes} : (${types}) -> ${type}`;
}

/** Every body is a function that takes all that is in scope. */
export function withFunctions(program) {
  const functions = [];
  let serial = 0;
  const STATE = [
    ["%p", B],
    ["%v0", R],
    ["%v1", R],
  ];
  const all = (values) => [...STATE, ...values.map((value) => [value, I])];
  const define = (header, fill) => {
    const lines = [];
    const emit = (name, operands, types, attributes) => {
      const result = `%${serial++}`;
      lines.push(`${result}:${types.length} = ${generic(name, operands, `(${types})`, attributes)}`);
      return types.map((_, i) => `${result}#${i}`);
    };
    const op = (name, operands, type, attributes) => {
      if (type !== "()") return emit(name, operands, [type], attributes)[0];
      lines.push(generic(name, operands, type));
    };
    const callee = (block, scope) => outline(scope.length, (inner, args) => typed(build(block, args, inner)));
    const returned = fill({
      op,
      effect: op,
      call: (block, scope) => emit("StatefulPartitionedCall", all(scope), [I, I], `{f = ${callee(block, scope)}}`),
      branch(predicate, { yes, no }, scope) {
        const attributes = `{then_branch = ${callee(yes, scope)}, else_branch = ${callee(no, scope)}, is_stateless = false}`;
        return emit("If", [[predicate, B], ...all(scope)], [I, I], attributes);
      },
      loop(initials, { trips, body }, scope) {
        const count = scope.length + 3;
        const test = outline(count, (inner, args) => [[withConstant(inner, "Less", args.at(-3), trips, B), B]]);
        const step = outline(count, (inner, args) =>
          all([...args.slice(0, -3), withConstant(inner, "AddV2", args.at(-3), 1, I), ...build(body, args, inner)]),
        );
        const operands = all([...scope, ...initials]);
        const types = operands.map(([, type]) => type);
        return emit("While", operands, types, `{cond = ${test}, body = ${step}, is_stateless = false}`).slice(-2);
      },
    });
    const [names, types] = [0, 1].map((side) => returned.map((value) => value[side]).join(", "));
    functions.push(`func.func ${header(types)} {\n${lines.join("\n")}\nreturn ${names} : ${types}\n}`);
  };
  const typed = (values) => values.map((value) => [value, I]);
  const outline = (count, fill) => {
    const name = `@f${serial++}`;
    const args = Array.from({ length: count }, (_, i) => `%x${i}`);
    const parameters = all(args).map((it) => it.join(": "));
    define(
      (types) => `private ${name}(${parameters}) -> (${types})`,
      (inner) => fill(inner, args),
    );
    return name;
  };
  define(
    () => `@main${SIGNATURE}`,
    (dialect) => typed(build(program, ["%a", "%b"], dialect)),
  );
  return functions.join("\n");
}

/** As `tf.cond` and `tf.while_loop` build it. A chain of dummy values orders the effects. */
export function asGraph(program) {
  const lines = [];
  let serial = 0;
  const node = (count, text) => {
    const name = `%${serial++}`;
    lines.push(`${name}:${count} = tf_executor.${text}`);
    return Array.from({ length: count }, (_, i) => `${name}#${i}`);
  };
  const controlOf = (value, type) => node(2, `island wraps ${generic("Identity", [[value, type]], type)}`)[1];
  /** `admit` brings a value in from the context around. Nodes with no operands wait for `pivot`. */
  const context = (admit, pivot, firstLink) => {
    const own = new Map();
    const mine = (value) => own.set(value, value).get(value);
    const local = (value, type) => {
      if (!own.has(value)) own.set(value, mine(admit(value, type)));
      return own.get(value);
    };
    const island = (control, name, operands, type, attributes) => {
      const inputs = operands.map(([value, of]) => [local(value, of), of]);
      return node(type === "()" ? 1 : 2, `island(${control}) wraps ${generic(name, inputs, type, attributes)}`);
    };
    const self = {
      local,
      mine,
      link: mine(firstLink),
      op: (...parts) => mine(island(parts[1].length ? "" : pivot, ...parts)[0]),
      effect(...parts) {
        const results = island(controlOf(self.link, I), ...parts);
        self.link = mine(island(results.at(-1), "Identity", [[self.link, I]], I)[0]);
        return mine(results[0]);
      },
      call: (block, scope) => build(block, scope, self),
      branch(predicate, { yes, no }, scope) {
        const [otherwise, then] = [no, yes].map((block, output) => {
          const through = (value, type) =>
            node(3, `Switch ${local(value, type)}, ${local(predicate, B)} : ${type}`)[output];
          const side = context(through, controlOf(through(predicate, B), B), through(self.link, I));
          return [...build(block, scope, side).map((value) => side.local(value, I)), side.link];
        });
        const merged = then.map((value, i) => mine(node(3, `Merge ${otherwise[i]}, ${value} : ${I}`)[0]));
        self.link = merged.pop();
        return merged;
      },
      loop(initials, { trips, body }, scope) {
        const frame = `frame "loop${serial++}"`;
        const enter = (value, type) => node(2, `Enter ${local(value, type)} ${frame} constant : ${type}`)[0];
        const sources = [...initials, self.link].map(() => node(3, `NextIteration.Source : ${I}`));
        const merges = [...initials, self.link].map((value, i) => {
          const [first] = node(2, `Enter ${local(value, I)} ${frame} : ${I}`);
          return node(3, `Merge ${first}, ${sources[i][0]} : ${I}`)[0];
        });
        const test = context(enter, controlOf(merges[0], I), merges[0]);
        const [goesOn] = node(2, `LoopCond ${withConstant(test, "Less", merges[0], trips, B)} : ${B}`);
        const switches = merges.map((merge) => node(3, `Switch ${merge}, ${goesOn} : ${I}`));
        const inside = context(enter, controlOf(switches[0][1], I), switches[3][1]);
        const args = switches.slice(0, 3).map((outputs) => inside.mine(outputs[1]));
        const nexts = [withConstant(inside, "AddV2", args[0], 1, I), ...build(body, [...scope, ...args], inside)];
        for (const [i, next] of [...nexts, inside.link].entries()) {
          const value = inside.local(next, I);
          lines.push(`tf_executor.NextIteration.Sink [${sources[i][1]}] ${value} : ${I}`);
        }
        const exits = switches.slice(1).map(([last]) => mine(node(2, `Exit ${last} : ${I}`)[0]));
        self.link = exits.pop();
        return exits;
      },
    };
    return self;
  };
  const top = context((value) => value, "", "%a");
  const results = build(program, ["%a", "%b"], top);
  const fetch = `tf_executor.fetch ${results}, ${controlOf(top.link, I)} : ${repeat(I, 2)}, !tf_executor.control`;
  const graph = `%r:2 = tf_executor.graph {\n${lines.join("\n")}\n${fetch}\n}`;
  return `func.func @main${SIGNATURE} {\n${graph}\nreturn %r#0, %r#1 : ${repeat(I, 2)}\n}`;
}
