/** The optimizers' steps, as reads, arithmetic and writes. */

import { tf } from "@passmill/dialects";
import {
  i32,
  type OpDefinition,
  type Operation,
  type Rewriter,
  tensorType,
  type Value,
  type ViewOf,
} from "@passmill/ir";
import { asPoints, Formulas, gather, RowFormulas } from "./formulas.ts";

type Step = (op: Operation, f: Formulas) => void;
const STEPS = new Map<OpDefinition, Step>();

function step<View>(definition: OpDefinition<View, never>, update: (view: View, f: Formulas) => void): void {
  STEPS.set(definition, (op, f) => update(definition.view(op), f));
}

function descend(f: Formulas, variable: Value, by: Value): void {
  f.write(variable, f.sub(f.read(variable), by));
}

/** decay * slot + (1 - decay) * sample */
function average(f: Formulas, slot: Value, decay: Value, sample: Value): Value {
  return f.add(f.mul(decay, f.read(slot)), f.mul(f.sub(1, decay), sample));
}

/** x moved toward zero by `amount`, and no further. */
function shrink(f: Formulas, x: Value, amount: Value): Value {
  return f.mul(f.apply(tf.Sign, x), f.apply(tf.Maximum, f.sub(f.apply(tf.Abs, x), f.apply(tf.Maximum, amount, 0)), 0));
}

step(tf.ResourceApplyGradientDescent, ({ variable, lr, grad }, f) => descend(f, variable, f.mul(lr, grad)));

step(tf.ResourceApplyMomentum, ({ variable, accum, lr, grad, momentum, use_nesterov }, f) => {
  const velocity = f.write(accum, f.add(f.mul(f.read(accum), momentum), grad));
  descend(
    f,
    variable,
    use_nesterov ? f.add(f.mul(grad, lr), f.mul(velocity, f.mul(momentum, lr))) : f.mul(velocity, lr),
  );
});

step(tf.ResourceApplyKerasMomentum, ({ variable, accum, lr, grad, momentum, use_nesterov }, f) => {
  const push = f.mul(grad, lr);
  const velocity = f.write(accum, f.sub(f.mul(f.read(accum), momentum), push));
  f.write(variable, f.add(f.read(variable), use_nesterov ? f.sub(f.mul(velocity, momentum), push) : velocity));
});

type Adagrad = { variable: Value; accum: Value; lr: Value; grad: Value; update_slots: boolean; epsilon?: Value };

function adagrad({ variable, accum, lr, grad, update_slots, epsilon }: Adagrad, f: Formulas): void {
  const squares = update_slots ? f.add(f.read(accum), f.mul(grad, grad)) : f.read(accum);
  const root = f.sqrt(squares);
  descend(f, variable, f.div(f.mul(lr, grad), epsilon ? f.add(root, epsilon) : root));
  if (update_slots) f.write(accum, squares);
}
step(tf.ResourceApplyAdagrad, adagrad);
step(tf.ResourceApplyAdagradV2, adagrad);

type Proximal = { variable: Value; lr: Value; l1: Value; l2: Value; grad: Value };

// variable = shrink(variable - lr grad, lr l1) / (1 + lr l2)
function proximal({ variable, lr, l1, l2, grad }: Proximal, f: Formulas): void {
  const moved = f.sub(f.read(variable), f.mul(lr, grad));
  f.write(variable, f.div(shrink(f, moved, f.mul(lr, l1)), f.add(f.mul(lr, l2), 1)));
}
step(tf.ResourceApplyProximalGradientDescent, proximal);
step(tf.ResourceApplyProximalAdagrad, (view, f) => {
  const squares = f.write(view.accum, f.add(f.read(view.accum), f.square(view.grad)));
  proximal({ ...view, lr: f.mul(view.lr, f.apply(tf.Rsqrt, squares)) }, f);
});

// variable = -shrink(accum, t l1) / (t l2 + sqrt(squares) / lr)
step(tf.ResourceApplyAdagradDA, ({ variable, accum, squares, grad, lr, l1, l2, step: count }, f) => {
  const sum = f.write(accum, f.add(f.read(accum), grad));
  const norm = f.sqrt(f.write(squares, f.add(f.read(squares), f.square(grad))));
  const t = f.cast(count, f.element);
  f.write(variable, f.div(f.apply(tf.Neg, shrink(f, sum, f.mul(t, l1))), f.add(f.mul(t, l2), f.div(norm, lr))));
});

step(tf.ResourceApplyAdadelta, ({ variable, accum, accum_update, lr, rho, epsilon, grad }, f) => {
  const squares = f.write(accum, average(f, accum, rho, f.square(grad)));
  const update = f.mul(f.div(f.sqrt(f.add(f.read(accum_update), epsilon)), f.sqrt(f.add(squares, epsilon))), grad);
  descend(f, variable, f.mul(update, lr));
  f.write(accum_update, average(f, accum_update, rho, f.square(update)));
});

type RmsProp = { variable: Value; mom: Value; lr: Value; momentum: Value; epsilon: Value; grad: Value };

function rmsProp({ variable, mom, lr, momentum, epsilon, grad }: RmsProp, f: Formulas, variance: Value): void {
  const push = f.div(f.mul(lr, grad), f.sqrt(f.add(variance, epsilon)));
  descend(f, variable, f.write(mom, f.add(f.mul(momentum, f.read(mom)), push)));
}
step(tf.ResourceApplyRMSProp, (view, f) => {
  rmsProp(view, f, f.write(view.ms, average(f, view.ms, view.rho, f.square(view.grad))));
});
step(tf.ResourceApplyCenteredRMSProp, (view, f) => {
  const { mg, ms, rho, grad } = view;
  const meanSquare = f.write(ms, average(f, ms, rho, f.mul(grad, grad)));
  rmsProp(view, f, f.sub(meanSquare, f.square(f.write(mg, average(f, mg, rho, grad)))));
});

type Ftrl = Proximal & {
  accum: Value;
  linear: Value;
  lr_power: Value;
  multiply_linear_by_lr: boolean;
  l2_shrinkage?: Value;
};

// McMahan et al., "Ad Click Prediction: a View from the Trenches". `linear` may be kept multiplied by lr.
function ftrl(view: Ftrl, f: Formulas): void {
  const { variable, accum, linear, grad, lr, multiply_linear_by_lr: isScaled } = view;
  const scaled = (x: Value): Value => (isScaled ? f.mul(x, lr) : x);
  const perRate = (x: Value): Value => (isScaled ? x : f.div(x, lr));
  const power = (x: Value): Value => f.apply(tf.Pow, x, f.apply(tf.Neg, view.lr_power));
  const shrunk = f.add(grad, f.mul(f.mul(f.read(variable), view.l2_shrinkage ?? 0), 2));
  const squares = f.add(f.read(accum), f.square(grad));
  const grown = power(squares);
  const drift = f.mul(perRate(f.sub(grown, power(f.read(accum)))), f.read(variable));
  f.write(linear, f.add(f.read(linear), f.sub(scaled(shrunk), drift)));
  const l1 = scaled(view.l1);
  const excess = f.sub(f.apply(tf.ClipByValue, f.read(linear), f.apply(tf.Neg, l1), l1), f.read(linear));
  f.write(variable, f.div(excess, f.add(perRate(grown), f.mul(scaled(view.l2), 2))));
  f.write(accum, squares);
}
step(tf.ResourceApplyFtrl, ftrl);
step(tf.ResourceApplyFtrlV2, ftrl);

type Adam = Omit<ViewOf<typeof tf.ResourceApplyAdam>, "use_nesterov"> & { use_nesterov?: boolean; vhat?: Value };

function adam(view: Adam, f: Formulas): void {
  const { variable, m, v, vhat, beta1, grad } = view;
  const rate = f.mul(view.lr, f.div(f.sqrt(f.sub(1, view.beta2_power)), f.sub(1, view.beta1_power)));
  const first = average(f, m, beta1, grad);
  const second = average(f, v, view.beta2, f.square(grad));
  const direction = view.use_nesterov ? f.add(f.mul(first, beta1), f.mul(f.sub(1, beta1), grad)) : first;
  const scale = vhat ? f.write(vhat, f.apply(tf.Maximum, f.read(vhat), second)) : second;
  descend(f, variable, f.div(f.mul(rate, direction), f.add(f.sqrt(scale), view.epsilon)));
  f.write(m, first);
  f.write(v, second);
}
step(tf.ResourceApplyAdam, adam);
step(tf.ResourceApplyAdamWithAmsgrad, adam);

step(tf.ResourceApplyAdaMax, ({ variable, m, v, beta1_power, lr, beta1, beta2, epsilon, grad }, f) => {
  const first = f.write(m, average(f, m, beta1, grad));
  const peak = f.write(v, f.apply(tf.Maximum, f.mul(beta2, f.read(v)), f.apply(tf.Abs, grad)));
  descend(f, variable, f.mul(f.div(lr, f.sub(1, beta1_power)), f.div(first, f.add(peak, epsilon))));
});

type Signed = { m: Value; beta: Value; sign_decay: Value; grad: Value };

/** Updates the moving average, and gives sign_decay times +1 or -1 for whether the gradient agrees with it. */
function agreement({ m, beta, sign_decay, grad }: Signed, f: Formulas): Value {
  const mean = f.write(m, average(f, m, beta, grad));
  return f.mul(sign_decay, f.mul(f.apply(tf.Sign, grad), f.apply(tf.Sign, mean)));
}
step(tf.ResourceApplyAddSign, (view, f) => {
  descend(f, view.variable, f.mul(f.mul(view.lr, f.add(view.alpha, agreement(view, f))), view.grad));
});
step(tf.ResourceApplyPowerSign, (view, f) => {
  descend(f, view.variable, f.mul(f.mul(view.lr, f.apply(tf.Exp, f.mul(view.logbase, agreement(view, f)))), view.grad));
});

/** An index may repeat, and each step sees the one before, so a sparse step is a loop of dense steps on one row. */
function sparseStep(op: Operation, rewriter: Rewriter, dense: OpDefinition, update: Step): void {
  const at = gradientIndex(dense);
  const [grad, indices] = op.operands.slice(at);
  const counter = tensorType([], i32);
  const count = rewriter.value(tf.Size, { input: indices }, counter);
  const condition = rewriter.region([counter], ([i]) => {
    rewriter.create(tf.Yield, { values: [rewriter.value(tf.Less, { x: i, y: count })] });
  });
  const body = rewriter.region([counter], ([i]) => {
    const [row, index] = [grad, indices].map((all) => gather(rewriter, all, asPoints(rewriter, i)));
    const single = rewriter.createRaw(dense, op.operands.toSpliced(at, 2, row), [], op.attributes);
    update(single, new RowFormulas(rewriter, grad.element, index));
    rewriter.erase(single);
    rewriter.create(tf.Yield, { values: [new Formulas(rewriter, i32).add(i, 1)] });
  });
  const input = [tf.scalarConstant(rewriter, 0)];
  rewriter.create(tf.WhileRegion, { input, is_stateless: false }, [counter], [condition, body]);
}

function gradientIndex({ spec }: OpDefinition): number {
  return spec?.operands?.indexOf("grad") ?? -1;
}

/** How to build each dense and sparse step. */
export function optimizerSteps(): Map<OpDefinition, (op: Operation, rewriter: Rewriter) => void> {
  const builders = new Map<OpDefinition, (op: Operation, rewriter: Rewriter) => void>();
  for (const [dense, update] of STEPS) {
    builders.set(dense, (op, rewriter) =>
      update(op, new Formulas(rewriter, op.operands[gradientIndex(dense)].element)),
    );
    const sparse = tf.SPARSE_STEPS.get(dense);
    if (sparse) builders.set(sparse, (op, rewriter) => sparseStep(op, rewriter, dense, update));
  }
  return builders;
}
