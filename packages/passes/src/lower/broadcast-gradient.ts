/**
 * Lowers the gradient of a broadcast between run-time shapes:
 *
 *   r0, r1 = BroadcastGradientArgs(s0, s1);  Reshape(Sum(gradient, r0), s0)
 *
 * Which axes are summed depends on which sizes are 1, but HLO needs them fixed. So r0 is never computed. Each axis of
 * size n is viewed as [n, 1] if it is to be summed and as [1, n] if not, and the first of the two is always summed.
 */

import { tf } from "@passmill/dialects";
import { invalid, NO_ATTRIBUTES, OpDefinition, type Operation, tensorType, type Value } from "@passmill/ir";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { accumulate } from "./reductions.ts";
import type { Size } from "./sizes.ts";

/** Sums `input`, keeping its rank, along the axes that BroadcastGradientArgs would give for `own` beside `other`. It lives only within this pass. */
const SumBroadcastAxes = new OpDefinition<Record<"input" | "own" | "other", Value>>("tf.SumBroadcastAxes", {
  operands: ["input", "own", "other"],
});

/** Whether `user` sums along `axes`, and the axes of size 1 that it may drop make no difference. */
function isAbsorbed(user: Operation, axes: Value): boolean {
  const sum = tf.Sum.match(user);
  if (!sum?.input.shape || sum.input === axes) return false;
  const { result } = user;
  return sum.keep_dims || result.users.every((reshape) => tf.Reshape.is(reshape) && reshape.operands[1] !== result);
}

lower(tf.BroadcastGradientArgs, (_, hlo, { operands, results }) => {
  if (!results.every((axes) => axes.users.every((user) => isAbsorbed(user, axes)))) {
    for (const shape of operands) hlo.requireConstant(shape, "the sizes that are 1 set the results' lengths");
  }
  for (const { index, users } of results) {
    for (const sum of [...users]) {
      sum.setOperands([sum.operands[0], operands[index], operands[1 - index]]);
      sum.become(SumBroadcastAxes, NO_ATTRIBUTES);
      if (sum.result.users.every((user) => tf.Reshape.is(user)))
        sum.result.setType(tensorType(undefined, sum.result.element));
    }
  }
  return results.map(({ shape, element }) => hlo.splat([Math.max(shape?.[0] ?? 0, 0)], 0, element));
});

lower(SumBroadcastAxes, ({ input, own, other }, hlo) => {
  const { size } = hlo;
  const [mine, theirs] = [own, other].map((shape) => size.from(shape));
  const sizes = hlo.sizes(input);
  const added = Math.max(theirs.length - mine.length, 0);
  if (added + mine.length > sizes.length)
    invalid(`sums ${input.type.text} for a broadcast of rank ${added + mine.length}`);
  /** `summed` if the shapes differ, since nothing is summed for equal ones. */
  const unlessEqual = (summed: Size, kept: Size): Size =>
    mine.length === theirs.length
      ? mine.reduce((rest, it, i) => (it === theirs[i] ? rest : size.choose(it, "NE", theirs[i], summed, rest)), kept)
      : summed;
  const pairs = sizes.map((length, axis) => {
    const target = axis < added ? 1 : (mine[axis - added] ?? length);
    if (target === length) return [1, length];
    return [
      size.choose(target, "EQ", 1, unlessEqual(length, 1), 1),
      size.choose(target, "EQ", 1, unlessEqual(1, length), length),
    ];
  });
  const split = pairs.flat().flatMap((length, i) => (length === 1 ? [] : [{ length, isSummed: i % 2 === 0 }]));
  const axes = range(split.length).filter((i) => split[i].isSummed);
  if (!axes.length) return input;
  const sum = accumulate(
    hlo,
    hlo.reshape(
      input,
      split.map(({ length }) => length),
    ),
    axes,
  );
  return hlo.reshape(
    hlo.convert(sum, input.element),
    pairs.map(([, kept]) => kept),
  );
});
