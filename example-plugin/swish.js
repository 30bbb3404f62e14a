// Teaches Passmill a custom op, which TensorFlow knows as
//
//   REGISTER_OP("Swish").Input("x: T").Output("y: T").Attr("T: {half, float}").Attr("beta: float = 1.0")
//
// Try it: passmill compile example-plugin/model.pbtxt --plugin example-plugin/swish.js -o out

import { attr, defineOp, invalid, lower, mhlo } from "passmill/plugin";

const Swish = defineOp("tf.Swish", {
  operands: ["x"],
  attributes: { beta: attr.float.or(1) },
  infer({ x }) {
    if (x.element.kind !== "float") invalid(`takes floats, but has ${x.type.text}`);
    return x.type;
  },
});

// swish(x) = x * sigmoid(beta * x)
lower(Swish, ({ x, beta }, hlo) => hlo.mul(x, hlo.unary(mhlo.logistic, hlo.mul(x, beta))));
