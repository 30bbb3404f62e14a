/** MHLO and StableHLO, from one table. */

import { defineDialect } from "@passmill/ir";
import { communicationOps } from "./communication.ts";
import { compositeOps, defineMhloOnlyOps } from "./composite.ts";
import { computeOps } from "./compute.ts";
import { controlFlowOps } from "./control-flow.ts";
import { elementwiseOps } from "./elementwise.ts";
import { HloKit, type HloName } from "./kit.ts";
import { movementOps } from "./movement.ts";

function hloDialect(name: HloName) {
  const kit = new HloKit(name);
  const ops = {
    ...elementwiseOps(kit),
    ...movementOps(kit),
    ...computeOps(kit),
    ...controlFlowOps(kit),
    ...compositeOps(kit),
    ...communicationOps(kit),
  };
  if (name === "mhlo") defineMhloOnlyOps(kit);
  defineDialect({
    name,
    allowsUnknownOps: true,
    materialize: (rewriter, value, type) => rewriter.value(ops.constant, { value }, type),
    cast: (rewriter, operand, type) => rewriter.value(ops.convert, { operand }, type),
  });
  return ops;
}

export type HloOps = ReturnType<typeof hloDialect>;
export const mhlo: HloOps = hloDialect("mhlo");
export const stablehlo: HloOps = hloDialect("stablehlo");

export { chlo } from "./chlo.ts";
export type { ConvolutionDimensions } from "./convolution-dimensions.ts";
export type { Comparison } from "./elementwise.ts";
export type { HloName, Padding } from "./kit.ts";
export { type GatherDimensions, gatheredShape, isIdentityOrder } from "./movement.ts";
