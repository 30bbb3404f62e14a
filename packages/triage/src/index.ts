export * from "./answers.ts";
export { compareReports } from "./comparison.ts";
export { differenceOf, explain } from "./difference.ts";
export { findingOf } from "./findings.ts";
export * from "./formats/index.ts";
export * from "./gate.ts";
export { reportOf } from "./report.ts";
export * from "./selector.ts";
export { StoreRuns } from "./store-runs.ts";
