// The differential fuzzer's driver: generate, compile, execute, arbitrate, report. See docs/fuzzing.md.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { isFailure, report } from "./report.js";
import { compile, runStage } from "./stages.js";

const TARGETS = ["stablehlo", "mhlo"];
const root = join(import.meta.dirname, "..");
const oracle = join(root, "judges/oracle");

function readOptions() {
  const text = (fallback) => ({ type: "string", default: fallback });
  const { values } = parseArgs({
    options: {
      seed: text("0"),
      count: text("200"),
      jobs: text("2"),
      only: text(""),
      keep: { type: "boolean" },
      verbose: { type: "boolean" },
      tool: text(join(root, "node_modules/.bin/passmill")),
      "tf-python": text(process.env.PASSMILL_TF_PYTHON ?? join(oracle, "tf-python")),
      "xla-python": text(process.env.PASSMILL_XLA_PYTHON ?? join(oracle, "xla-python")),
    },
  });
  for (const [name, least] of Object.entries({ seed: 0, count: 1, jobs: 1 })) {
    values[name] = Number(values[name]);
    if (!Number.isSafeInteger(values[name]) || values[name] < least)
      throw new Error(`--${name} takes a whole number of at least ${least}`);
  }
  return { ...values, only: values.only.split(",").filter(Boolean) };
}

/** Gives each program an `outcome`, and a `cause` unless that is "right". */
function fuzz(options, folder) {
  const programs = Array.from({ length: options.count }, (_, i) => options.seed + i).map((seed) => ({
    seed,
    target: TARGETS[seed % TARGETS.length],
    graph: join(folder, `${seed}.pb`),
    runs: join(folder, `${seed}.runs`),
    compiled: join(folder, `${seed}.mlir`),
  }));
  const open = () => programs.filter(({ outcome }) => !outcome);
  const stage = (python, script, tasks, judge) => {
    for (const [i, answer] of runStage(options[python], script, tasks, options, folder).entries())
      Object.assign(tasks[i], answer, judge(answer, tasks[i]));
  };

  stage("tf-python", "generate.py", programs, ({ died }) => died && { outcome: "not generated", cause: died });
  for (const target of TARGETS) {
    const batch = open().filter((program) => program.target === target);
    for (const [i, verdict] of compile(batch, target, options, folder).entries()) Object.assign(batch[i], verdict);
  }
  stage("xla-python", "execute.py", open(), ({ died, error, wrong }) => {
    if (died || error) return { outcome: "crash", cause: `XLA: ${died ?? error}` };
    return wrong.length ? { outcome: "wrong", cause: wrong[0].how } : { outcome: "right" };
  });
  const listed = programs.filter((program) => isFailure(program) || (options.verbose && program.outcome === "refused"));
  stage("tf-python", "arbitrate.py", listed, ({ op, how, disputed }) => {
    if (!disputed) return op && { cause: op, detail: how };
    const cause = `${op}, ${how === disputed ? "as TensorFlow's XLA kernels have it" : "with a third result"}`;
    return { outcome: "set aside", cause, detail: `ours ${how}\nTensorFlow's XLA ${disputed}` };
  });
  return programs;
}

try {
  const options = readOptions();
  const folder = mkdtempSync(join(tmpdir(), "passmill-fuzz-"));
  try {
    const programs = fuzz(options, folder);
    console.log(report(programs, options));
    process.exitCode = programs.some(isFailure) ? 1 : 0;
  } finally {
    if (options.keep) console.error(`The programs are in ${folder}`);
    else rmSync(folder, { recursive: true });
  }
} catch (error) {
  console.error(`fuzz: ${error.message}`);
  process.exitCode = 2;
}
