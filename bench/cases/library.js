// `import ... from "passmill"`, with its threads warm.

import { readFileSync } from "node:fs";
import { compile, compileAll, parse, print, runPipeline } from "passmill";
import { along, inputOf } from "./axes.js";

const textOf = (it, axis) => readFileSync(inputOf(it, axis, "mlir"));

export const LIBRARY_CASES = [
  ...along("library/compile", ["ops", "functions", "weights"], (it, axis) => {
    const input = inputOf(it, axis);
    return it.time(async () => (await compile(input)).bytes());
  }),
  ...along("library/compileAll", ["jobs"], (it, axis) => {
    const input = inputOf(it, axis);
    return it.time(() => compileAll([input]));
  }),
  ...along("library/parse", ["ops", "weights"], (it, axis) => {
    const text = textOf(it, axis);
    return it.time(() => parse(text));
  }),
  ...along("library/runPipeline", ["ops", "depth"], (it, axis) => {
    const module = parse(textOf(it, axis));
    return it.time(() => runPipeline(module, "inline,canonicalize,cse"));
  }),
  ...along("library/print", ["ops", "weights"], (it, axis) => {
    const module = parse(textOf(it, axis));
    return it.time(() => print(module));
  }),
].map((it) => ({ ...it, isWarm: true }));
