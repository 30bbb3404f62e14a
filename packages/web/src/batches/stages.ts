import type { Stage } from "@passmill/triage/answers";

export const STAGE_TITLES: Readonly<Record<Stage, string>> = {
  submitted: "Submitted",
  imported: "Imported",
  inferred: "Shapes inferred",
  decomposed: "Decomposed",
  legalized: "Legalized",
};
