// Models that grow along one axis each. `usual` is about what a real model has of it, at the upper end.

import { BOOL, f32, handle, i32, Model, range, tensor } from "./builder.js";

const ROW = f32(2, 8);

/** Five ops. */
function dense(body, x) {
  const product = body.op("MatMul", [x, body.weights(8, 8)]);
  return body.op("Tanh", [body.op("BiasAdd", [product, body.weights(8)])]);
}

const repeat = (count, first, step) => range(Math.ceil(count)).reduce(step, first);

/** A model whose one input goes through `count` steps. */
function chain(model, type, count, step) {
  model.main.outputs = [repeat(count, model.main.input(type), (x, i) => step(model.main, x, i))];
}

function residualBlock(body, x) {
  const convolved = body.op("Conv2D", [x, body.weights(3, 3, 4, 4)], { strides: [1, 1, 1, 1], padding: "SAME" });
  const statistics = range(4).map(() => body.weights(4));
  const types = [x.type, ...range(5).map(() => f32(4))];
  const [normal] = body.node("FusedBatchNormV3", [convolved, ...statistics], types, { is_training: false });
  return body.op("Identity", [body.op("AddV2", [body.op("Relu", [normal]), x])]);
}

/** Fifteen ops that take the batch's size from the tensor, as Keras does. */
function reshapingBlock(body, x) {
  const sizes = body.op("Shape", [x], {}, i32(2));
  const bounds = [[0], [1], [1]].map((it) => body.ints(it));
  const batch = body.op("StridedSlice", [sizes, ...bounds], { shrink_axis_mask: 1 }, i32());
  const shape = body.op("Pack", [batch, body.ints(8)], {}, i32(2));
  return body.op("AddV2", [body.op("Reshape", [dense(body, x), shape]), x]);
}

const ELEMENT = { element_dtype: { dtype: "f32" } };

const reserve = (body, length) =>
  body.op("TensorListReserve", [body.ints(ROW.shape), body.ints(length)], ELEMENT, handle("variant", ROW));

const stack = (body, list, length) =>
  body.op("TensorListStack", [list, body.ints(ROW.shape)], ELEMENT, f32(length, ...ROW.shape));

const TRIPS = 4;

/** The first value counts the trips, and `step` gives the others. */
function loop(body, initial, step) {
  const types = initial.map(({ type }) => type);
  const cond = body.model.function(types, (it, i) => [it.op("Less", [i, it.ints(TRIPS)], {}, BOOL)]);
  const trip = body.model.function(types, (it, i, ...rest) => [it.op("AddV2", [i, it.ints(1)]), ...step(it, rest, i)]);
  return body.node("While", initial, types, { cond: { fn: cond.name }, body: { fn: trip.name } });
}

/** A recurrent layer, which collects its steps in a list. */
function recurrence(body, x) {
  const [, , states] = loop(body, [body.ints(0), x, reserve(body, TRIPS)], (it, [state, list], i) => {
    const next = dense(it, state);
    return [next, it.op("TensorListSetItem", [list, i, next])];
  });
  return body.op("Sum", [stack(body, states, TRIPS), body.ints(0)], {}, ROW);
}

const isLess = (body, x) => {
  const sum = body.op("Sum", [x, body.ints([0, 1])], {}, f32());
  return body.op("Less", [sum, body.weights()], {}, BOOL);
};

const read = (body, variable) => body.op("ReadVariableOp", [variable], {}, variable.type.held);

const MLIR = ["mlir"];
const GRAPHS = ["savedmodel", "pb", "pbtxt"];
const ALL = [...MLIR, ...GRAPHS];
const WITH_VARIABLES = ["mlir", "savedmodel"];

/** The first of `formats` is the one that the passes are timed on. */
export const FAMILIES = {
  ops: { unit: "ops", usual: 2000, formats: ALL, build: (m, n) => chain(m, f32(1, 8, 8, 4), n / 10, residualBlock) },
  dynamic: { unit: "ops", usual: 1500, formats: ["pb"], build: (m, n) => chain(m, f32(-1, 8), n / 15, reshapingBlock) },
  functions: {
    unit: "functions",
    usual: 200,
    formats: ALL,
    build: (model, count) =>
      chain(model, ROW, count, (main, x) => {
        const callee = model.function([ROW], (body, y) => [dense(body, dense(body, y))]);
        return main.call(callee, [x])[0];
      }),
  },
  depth: {
    unit: "calls deep",
    usual: 50,
    formats: ALL,
    build(model, depth) {
      const leaf = model.function([ROW], (body, x) => [dense(body, x)]);
      const top = repeat(depth - 1, leaf, (inner) => model.function([ROW], (it, x) => it.call(inner, [dense(it, x)])));
      model.main.outputs = model.main.call(top, [model.main.input(ROW)]);
    },
  },
  weights: {
    unit: "MB",
    usual: 10,
    formats: ["savedmodel", "mlir", "pb", "pbtxt"],
    build: (model, megabytes, format) =>
      chain(model, f32(1, 500), megabytes, (main, x) =>
        main.op("MatMul", [x, format.startsWith("pb") ? main.weights(500, 500) : read(main, model.variable(500, 500))]),
      ),
  },
  // A training step: every variable goes through a call, and every other one is written there.
  variables: {
    unit: "variables",
    usual: 300,
    formats: WITH_VARIABLES.toReversed(),
    build(model, count) {
      const variables = range(count).map(() => model.variable(2, 8));
      const step = model.function([ROW, ...variables.map(({ type }) => type)], (body, x, ...handles) => [
        repeat(count, x, (y, i) => {
          if (i % 2) body.node("AssignSubVariableOp", [handles[i], y], []);
          return body.op("Mul", [y, read(body, handles[i])]);
        }),
      ]);
      model.main.outputs = model.main.call(step, [model.main.input(ROW), ...variables]);
    },
  },
  loops: { unit: "loops", usual: 40, formats: ["pb"], build: (m, n) => chain(m, ROW, n, recurrence) },
  branches: {
    unit: "branches",
    usual: 60,
    formats: ["savedmodel"],
    build: (model, count) =>
      chain(model, ROW, count, (main, x) => {
        const variable = model.variable(2, 8);
        const [yes, no] = [true, false].map((writes) =>
          model.function([ROW, variable.type], (body, y, it) => {
            if (writes) body.node("AssignVariableOp", [it, y], []);
            return [body.op("AddV2", [dense(body, y), read(body, it)])];
          }),
        );
        const callees = { then_branch: { fn: yes.name }, else_branch: { fn: no.name } };
        return main.op("If", [isLess(main, x), x, variable], callees, ROW);
      }),
  },
  // TensorFlow 1's conditionals.
  switches: {
    unit: "branches",
    usual: 100,
    formats: ["pb"],
    build: (model, count) =>
      chain(model, ROW, count, (main, x) => {
        const [no, yes] = main.node("Switch", [x, isLess(main, x)], [ROW, ROW]);
        return main.node("Merge", [main.op("Neg", [no]), main.op("Tanh", [yes])], [ROW, i32()])[0];
      }),
  },
  arrays: {
    unit: "arrays",
    usual: 100,
    formats: ["pb"],
    build: (model, count) =>
      chain(model, ROW, count, (main, x) => {
        const [dtype, first] = [{ dtype: "f32" }, main.ints(0)];
        const settings = { dtype, element_shape: { shape: ROW.shape } };
        const [array, empty] = main.node("TensorArrayV3", [main.ints(2)], [handle("resource"), f32()], settings);
        const written = main.op("TensorArrayWriteV3", [array, first, x, empty], {}, f32());
        return main.op("Tanh", [main.op("TensorArrayReadV3", [array, first, written], { dtype }, ROW)]);
      }),
  },
  stacks: {
    unit: "stacks",
    usual: 100,
    formats: MLIR,
    build: (model, count) =>
      chain(model, ROW, count, (main, x) => {
        const stack = main.op("StackV2", [main.ints(2)], { elem_type: { dtype: "f32" } }, handle("resource"));
        main.op("StackPushV2", [stack, x], {}, ROW);
        return main.op("Tanh", [main.op("StackPopV2", [stack], {}, ROW)]);
      }),
  },
  // An unrolled recurrent layer: one cell, one variable and one list, each used at every step.
  steps: {
    unit: "steps",
    usual: 200,
    formats: ["savedmodel"],
    build(model, count) {
      const { main } = model;
      const variable = model.variable(2, 8);
      const cell = model.function([ROW, variable.type], (body, x, it) => {
        body.node("AssignAddVariableOp", [it, x], []);
        return [body.op("AddV2", [dense(body, x), read(body, it)])];
      });
      let list = reserve(main, count);
      repeat(count, main.input(ROW), (x, i) => {
        const [y] = main.call(cell, [x, variable]);
        list = main.op("TensorListSetItem", [list, main.ints(i), y]);
        return y;
      });
      main.outputs = [stack(main, list, count)];
    },
  },
  // One loop around a whole model, as a decoder has: each variable is carried through it.
  carried: {
    unit: "variables",
    usual: 200,
    formats: ["savedmodel"],
    build(model, count) {
      const { main } = model;
      const initial = [main.ints(0), main.input(ROW), ...range(count).map(() => model.variable(2, 8))];
      const results = loop(main, initial, (body, [x, ...handles]) => [
        repeat(count, x, (y, i) => body.op("Mul", [y, read(body, handles[i])])),
        ...handles,
      ]);
      main.outputs = [results[1]];
    },
  },
  // TensorFlow 1's loops.
  frames: {
    unit: "loops",
    usual: 60,
    formats: ["pb"],
    build: (model, count) =>
      chain(model, f32(), count, (main, x, i) => {
        const entered = main.op("Enter", [x], { frame_name: `frame${i}` });
        const [merged] = main.node("Merge", [entered], [x.type, i32()]);
        const goesOn = main.op("IsFinite", [merged], {}, BOOL);
        const [done, next] = main.node("Switch", [merged, main.op("LoopCond", [goesOn])], [x.type, x.type]);
        merged.node.operands.push(main.op("NextIteration", [main.op("Exp", [next])]));
        return main.op("Exit", [done]);
      }),
  },
  // A recommender: many features, which are joined.
  ports: {
    unit: "inputs",
    usual: 300,
    formats: ["savedmodel"],
    build({ main }, count) {
      const features = range(count).map(() => main.op("Tanh", [main.input(f32(-1, 8))]));
      const joined = main.op("ConcatV2", [...features, main.ints(1)], {}, f32(-1, 8 * count));
      main.outputs = [joined, ...features.map((it) => main.op("Neg", [it]))];
    },
  },
  // Refused at its first op, so that the remedy is a cut.
  cut: {
    unit: "ops",
    usual: 2000,
    formats: ["pb"],
    fails: true,
    build({ main }, count) {
      const decoded = main.op("StringToNumber", [main.input(tensor("string", 2, 8))], {}, ROW);
      main.outputs = [repeat(count / 5, decoded, (x) => dense(main, x))];
    },
  },
  // Each op needs a constant that is an input, and each refusal traces it there.
  unknowns: {
    unit: "blockers",
    usual: 100,
    formats: ["pb"],
    fails: true,
    build({ main }, count) {
      let axis = main.input(i32());
      main.outputs = [
        repeat(count, main.input(ROW), (x) => {
          axis = main.op("Neg", [axis]);
          return main.op("Cumsum", [dense(main, x), axis]);
        }),
      ];
    },
  },
  blockers: {
    unit: "blockers",
    usual: 200,
    formats: ["pb"],
    fails: true,
    build: (model, count) => chain(model, ROW, count, (main, x, i) => main.op(`Custom${i % 7}`, [dense(main, x)])),
  },
};

/** With `fault`, one op in the middle of the model is one that nothing lowers. */
export function modelOf(family, size, format, fault = false) {
  const model = new Model();
  FAMILIES[family].build(model, size, format);
  if (fault) {
    const places = [model.main, ...model.functions].flatMap(({ nodes }) =>
      nodes.filter(({ op }) => /Tanh|Relu/.test(op)),
    );
    places[places.length >> 1].op = "Custom";
  }
  return model;
}

/** One of a zoo's small models. A tenth of them are refused. */
export function zooModel(index) {
  const model = new Model();
  chain(model, ROW, 4, (main, x, i) => {
    const y = dense(main, main.op("Mul", [x, main.op("Cast", [main.ints(index)], {}, f32())]));
    return index % 10 === 9 && i < 2 ? main.op(`Custom${(index * (i + 1)) % 23}`, [y]) : y;
  });
  return model;
}
