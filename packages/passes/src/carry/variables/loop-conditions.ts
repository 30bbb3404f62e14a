import { tf } from "@passmill/dialects";
import { i1, type Operation, Rewriter, tensorType, typesOf, type Value } from "@passmill/ir";

/**
 * Moves a region loop's condition into its body, where what it assigns can be carried. Nothing is copied, so
 * nested loops do not multiply.
 *
 *     while (go) { go = condition(x); x = go ? body(x) : x }
 */
export function moveConditionIntoBody(loop: Operation): void {
  const rewriter = new Rewriter().before(loop);
  const [condition, body] = loop.regions.map((region) => region.entry);
  const types = [...typesOf(body.arguments), tensorType([], i1)];
  const yields = (values: readonly Value[]): void => void rewriter.create(tf.Yield, { values });
  const casted = (values: readonly Value[], like: readonly Value[]): Value[] =>
    like.map(({ type }, i) => rewriter.cast("tf", values[i], type));
  const test = rewriter.region(types, (args) => yields(args.slice(-1)));
  const step = rewriter.region(types, (args) => {
    const [predicate, ...forwarded] = rewriter.splice(condition, casted(args, condition.arguments));
    const state = casted(forwarded.length ? forwarded : args, body.arguments);
    const cond = rewriter.cast("tf", predicate, tensorType([], i1));
    const branches = [
      rewriter.region([], () => yields(casted(rewriter.splice(body, state), state))),
      rewriter.region([], () => yields(state)),
    ];
    yields([...rewriter.create(tf.IfRegion, { cond, is_stateless: false }, typesOf(state), branches).results, cond]);
  });
  [test, step].forEach((region, i) => {
    loop.regions[i].clear();
    loop.regions[i].takeBlocksOf(region);
  });
  loop.setOperands([...loop.operands, tf.scalarConstant(rewriter, 1, i1)]);
  loop.addResult(tensorType([], i1));
}
