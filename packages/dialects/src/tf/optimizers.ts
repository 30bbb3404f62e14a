/** The optimizers' steps. Each updates a variable and its slots; a sparse one only in the rows that `indices` name. */

import { type AttributeCodec, attr, defineOp, type OpDefinition } from "@passmill/ir";
import { UPDATES_VARIABLES } from "./variable-updates.ts";

function step<const Names extends string, A extends Readonly<Record<string, AttributeCodec<unknown>>>>(
  name: string,
  operands: readonly Names[],
  attributes: A,
) {
  return defineOp(`tf.Resource${name}`, { operands: ["variable", ...operands], attributes, ...UPDATES_VARIABLES });
}

const PLAIN = { use_locking: attr.bool.or(false) };
const NESTEROV = { ...PLAIN, use_nesterov: attr.bool.or(false) };
const SLOTS = { ...PLAIN, update_slots: attr.bool.or(true) };
const FTRL = { ...PLAIN, multiply_linear_by_lr: attr.bool.or(false) };

export const ResourceApplyGradientDescent = step("ApplyGradientDescent", ["lr", "grad"], PLAIN);
export const ResourceApplyProximalGradientDescent = step(
  "ApplyProximalGradientDescent",
  ["lr", "l1", "l2", "grad"],
  PLAIN,
);
export const ResourceApplyMomentum = step("ApplyMomentum", ["accum", "lr", "grad", "momentum"], NESTEROV);
export const ResourceApplyKerasMomentum = step("ApplyKerasMomentum", ["accum", "lr", "grad", "momentum"], NESTEROV);
export const ResourceApplyAdagrad = step("ApplyAdagrad", ["accum", "lr", "grad"], SLOTS);
export const ResourceApplyAdagradV2 = step("ApplyAdagradV2", ["accum", "lr", "epsilon", "grad"], SLOTS);
export const ResourceApplyProximalAdagrad = step("ApplyProximalAdagrad", ["accum", "lr", "l1", "l2", "grad"], PLAIN);
export const ResourceApplyAdagradDA = step(
  "ApplyAdagradDA",
  ["accum", "squares", "grad", "lr", "l1", "l2", "step"],
  PLAIN,
);
export const ResourceApplyAdadelta = step(
  "ApplyAdadelta",
  ["accum", "accum_update", "lr", "rho", "epsilon", "grad"],
  PLAIN,
);
export const ResourceApplyRMSProp = step(
  "ApplyRMSProp",
  ["ms", "mom", "lr", "rho", "momentum", "epsilon", "grad"],
  PLAIN,
);
export const ResourceApplyCenteredRMSProp = step(
  "ApplyCenteredRMSProp",
  ["mg", "ms", "mom", "lr", "rho", "momentum", "epsilon", "grad"],
  PLAIN,
);
export const ResourceApplyFtrl = step("ApplyFtrl", ["accum", "linear", "grad", "lr", "l1", "l2", "lr_power"], FTRL);
export const ResourceApplyFtrlV2 = step(
  "ApplyFtrlV2",
  ["accum", "linear", "grad", "lr", "l1", "l2", "l2_shrinkage", "lr_power"],
  FTRL,
);
export const ResourceApplyAdam = step(
  "ApplyAdam",
  ["m", "v", "beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon", "grad"],
  NESTEROV,
);
export const ResourceApplyAdamWithAmsgrad = step(
  "ApplyAdamWithAmsgrad",
  ["m", "v", "vhat", "beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon", "grad"],
  PLAIN,
);
export const ResourceApplyAdaMax = step(
  "ApplyAdaMax",
  ["m", "v", "beta1_power", "lr", "beta1", "beta2", "epsilon", "grad"],
  PLAIN,
);
export const ResourceApplyAddSign = step("ApplyAddSign", ["m", "lr", "alpha", "sign_decay", "beta", "grad"], PLAIN);
export const ResourceApplyPowerSign = step(
  "ApplyPowerSign",
  ["m", "lr", "logbase", "sign_decay", "beta", "grad"],
  PLAIN,
);

/** Each dense step's sparse twin, which has the same attributes, and `indices` after the gradient. */
export const SPARSE_STEPS: ReadonlyMap<OpDefinition, OpDefinition> = new Map(
  [
    ResourceApplyProximalGradientDescent,
    ResourceApplyMomentum,
    ResourceApplyKerasMomentum,
    ResourceApplyAdagrad,
    ResourceApplyAdagradV2,
    ResourceApplyProximalAdagrad,
    ResourceApplyAdagradDA,
    ResourceApplyAdadelta,
    ResourceApplyRMSProp,
    ResourceApplyCenteredRMSProp,
    ResourceApplyFtrl,
    ResourceApplyFtrlV2,
  ].map((dense: OpDefinition) => {
    const operands = dense.spec?.operands?.flatMap((name) => (name === "grad" ? [name, "indices"] : name));
    const spec = { operands, attributes: dense.spec?.attributes, ...UPDATES_VARIABLES };
    return [dense, defineOp(dense.name.replace("Apply", "SparseApply"), spec)];
  }),
);
