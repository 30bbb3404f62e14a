/** How a tensor decides a branch or a loop. */

import {
  defineOp,
  denseStringsAttr,
  elementCount,
  i1,
  i64,
  opNamed,
  type Rewriter,
  splatOf,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { portableAttributes } from "./control-flow.ts";
import { Const, constant } from "./core.ts";
import { NotEqual } from "./logic.ts";
import { stringType } from "./types.ts";

/** A scalar is true unless it is zero or an empty string. Any other tensor is true when it has elements. */
export const ToBool = defineOp("tf.ToBool", {
  operands: ["input"],
  infer: () => tensorType([], i1),
  fold({ input }) {
    if (input.type === tensorType([], i1)) return input;
    const count = elementCount(input.shape);
    return input.shape?.length && count >= 0 ? splatOf(tensorType([], i1), count > 0) : undefined;
  },
  canonicalize({ input }, op, rewriter) {
    if (!input.shape || (input.element.kind === "dialect" && input.element !== stringType)) return false;
    const x = input.shape.length
      ? rewriter.createRaw(opNamed("tf.Size"), [input], [tensorType([], i64)]).result
      : input;
    const test = rewriter.create(NotEqual, { x, y: zero(rewriter, x.element) });
    test.setAttributes(portableAttributes(op));
    rewriter.replace(op, test.results);
    return true;
  },
});

function zero(rewriter: Rewriter, element: Type): Value {
  const type = tensorType([], element);
  if (element !== stringType) return constant(rewriter, splatOf(type, 0));
  return rewriter.value(Const, { value: denseStringsAttr(type, [""]) }, type);
}

/** `value` as the `tensor<i1>` that control flow in region form takes. */
export function predicate(rewriter: Rewriter, value: Value): Value {
  return value.type === tensorType([], i1) ? value : rewriter.value(ToBool, { input: value });
}
