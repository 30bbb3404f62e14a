// The folders and shape rules of the ops that move elements, against the same operations on nested arrays.

import { tf } from "@passmill/dialects";
import { Block, DYNAMIC, denseOf, foldOp, i32, meetTypes, Rewriter, tensorType, Value } from "@passmill/ir";
import fc from "fast-check";
import { expect, test } from "vitest";

const RUNS = { seed: 4, numRuns: 300 };
const shapes = fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 3 });
const upTo = (count) => [...Array(count).keys()];

/** Nested arrays that hold 0, 1, 2 and so on. */
function counting(shape, counter = { next: 0 }) {
  return shape.length ? upTo(shape[0]).map(() => counting(shape.slice(1), counter)) : counter.next++;
}

/** Applies `change` to each list along `axis`. */
function along(nested, axis, change) {
  return axis ? nested.map((inner) => along(inner, axis - 1, change)) : change(nested);
}

/** Checks that the op folds to `expected`, and that its shape rule agrees when any one size is unknown. */
function check(shape, expected, build) {
  const rewriter = new Rewriter().atEnd(new Block());
  const ints = (values, sizes = [values.length]) =>
    tf.constant(rewriter, denseOf(tensorType(sizes, i32), values.flat()));
  const elements = counting(shape).flat(Infinity);
  const op = rewriter.create(...build(ints(elements, shape), ints));
  const [folded] = foldOp(op);
  expect(folded instanceof Value ? elements : folded.numbers()).toEqual([expected].flat(Infinity));
  expect(folded.type).toBe(op.result.type);
  for (const axis of shape.keys()) {
    const [input] = new Block([tensorType(shape.with(axis, DYNAMIC), i32)]).arguments;
    expect(meetTypes(rewriter.create(...build(input, ints)).result.type, folded.type)).toBe(folded.type);
  }
}

/** list[begin:end:stride], by trying each place. */
function sliced(list, { begin, end, stride }) {
  const place = (bound) => (bound < 0 ? bound + list.length : bound);
  const order = stride > 0 ? upTo(list.length) : upTo(list.length).reverse();
  const inside = order.filter(
    (at) => (begin === null || (at - place(begin)) * stride >= 0) && (end === null || (at - place(end)) * stride < 0),
  );
  return inside.filter((_, i) => i % stride === 0).map((at) => list[at]);
}

test("StridedSlice subscripts as Python does", () => {
  const bound = fc.option(fc.integer({ min: -6, max: 6 }));
  const entry = fc.record({
    kind: fc.constantFrom("range", "range", "index", "new"),
    begin: bound,
    end: bound,
    stride: fc.constantFrom(1, 2, 3, -1, -2),
  });
  const property = fc.property(shapes, fc.array(entry, { maxLength: 3 }), fc.nat(4), (shape, drawn, gap) => {
    const spare = shape.length - drawn.filter(({ kind }) => kind !== "new").length;
    fc.pre(spare >= 0);
    const entries = (gap > drawn.length ? drawn : drawn.toSpliced(gap, 0, { kind: "ellipsis", stride: 1 })).map((it) =>
      it.kind === "index" ? { ...it, begin: it.stride > 0 ? 0 : -1, stride: 1 } : it,
    );
    let [expected, axis] = [counting(shape), 0];
    for (const it of entries) {
      if (it.kind === "ellipsis") axis += spare;
      else if (it.kind === "index") expected = along(expected, axis, (list) => list.at(it.begin));
      else if (it.kind === "range") expected = along(expected, axis++, (list) => sliced(list, it));
    }
    const mask = (isSet) => entries.reduce((bits, it, i) => bits | (isSet(it) << i), 0);
    check(shape, expected, (input, ints) => [
      tf.StridedSlice,
      {
        input,
        begin: ints(entries.map((it) => it.begin ?? 0)),
        end: ints(entries.map((it) => it.end ?? 0)),
        strides: ints(entries.map((it) => it.stride)),
        begin_mask: mask((it) => it.begin === null),
        end_mask: mask((it) => it.end === null),
        ellipsis_mask: mask((it) => it.kind === "ellipsis"),
        new_axis_mask: mask((it) => it.kind === "new"),
        shrink_axis_mask: mask((it) => it.kind === "index"),
      },
    ]);
  });
  fc.assert(property, RUNS);
});

/** For each op along one axis: what it does to a list, and how it is built. `n` is below the list's length. */
const ALONG_AN_AXIS = {
  Roll: [
    (list, n) => [...list.slice(n), ...list.slice(0, n)],
    ({ input, ints, axis, n }) => ({ input, shift: ints([-n]), axis: ints([axis]) }),
  ],
  ReverseV2: [(list) => list.toReversed(), ({ input, ints, axis }) => ({ tensor: input, axis: ints([axis]) })],
  Tile: [
    (list, n) => upTo(n).flatMap(() => list),
    ({ input, ints, only, n }) => ({ input, multiples: ints(only(n, 1)) }),
  ],
  Slice: [
    (list, n) => list.slice(n),
    ({ input, ints, only, n }) => ({ input, begin: ints(only(n, 0)), size: ints(only(-1, -1)) }),
  ],
  GatherV2: [
    (list, n) => [list[n], list[0], list[n]],
    ({ input, ints, axis, n }) => ({ params: input, indices: ints([n, 0, n]), axis: ints([axis], []) }),
  ],
  ConcatV2: [
    (list) => [...list, ...list],
    ({ input, ints, axis }) => ({ values: [input, input], axis: ints([axis], []) }),
  ],
  MirrorPad: [
    (list, n) => [...list.slice(1, n + 1).reverse(), ...list, ...list.toReversed().slice(1, n + 1)],
    ({ input, ints, only, n }) => ({
      input,
      paddings: ints(only([n, n], [0, 0]), [input.shape.length, 2]),
      mode: "REFLECT",
    }),
  ],
};

test.each(Object.entries(ALONG_AN_AXIS))("%s moves elements along any axis", (name, [change, operands]) => {
  const property = fc.property(shapes, fc.nat(), fc.nat(), fc.boolean(), (shape, a, b, fromBack) => {
    const place = a % shape.length;
    const n = b % shape[place];
    const axis = fromBack ? place - shape.length : place;
    const only = (here, elsewhere) => shape.map((_, i) => (i === place ? here : elsewhere));
    const expected = along(counting(shape), place, (list) => change(list, n));
    check(shape, expected, (input, ints) => [tf[name], operands({ input, ints, axis, only, n })]);
  });
  fc.assert(property, { ...RUNS, numRuns: 60 });
});
