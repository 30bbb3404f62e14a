export * from "./answers.ts";
export { compareReports } from "./comparison.ts";
export { differenceOf } from "./difference.ts";
export { findingOf } from "./findings.ts";
export { reportOf } from "./report.ts";
export { StoreRuns } from "./store-runs.ts";
