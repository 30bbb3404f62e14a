import type { SupportedOp } from "@passmill/worker/inspect";

export function supportText(support: SupportedOp["support"]): string {
  if (support.how === "decomposed") return `decomposed by ${support.pass}`;
  return support.how === "folded" ? "folded only" : support.how;
}
