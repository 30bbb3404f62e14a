// The processes that the fuzzer runs: its Python stages, and the compiler.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

function run(command, args, options, count) {
  const start = performance.now();
  const done = spawnSync(command, args, { encoding: "utf8", maxBuffer: 1 << 30, ...options });
  if (done.error) throw new Error(`cannot run ${command}: ${done.error.message}`);
  console.error(`${basename(args[0])}: ${count} programs in ${((performance.now() - start) / 1000).toFixed(1)} s`);
  return done;
}

/** One answer for each task. The other side is isolation.py. */
export function runStage(python, script, tasks, { jobs, only }, folder) {
  if (!tasks.length) return [];
  const answers = mkdtempSync(join(folder, "stage-"));
  const request = join(answers, "request.json");
  writeFileSync(request, JSON.stringify({ tasks, answers, jobs, only }));
  const env = { ...process.env, PYTHONDONTWRITEBYTECODE: "1", TF_NUM_INTRAOP_THREADS: "1", TF_ENABLE_ONEDNN_OPTS: "0" };
  const done = run(python, [join(import.meta.dirname, script), request], { env }, tasks.length);
  if (done.status !== 0) throw new Error(`${script} failed\n${done.stdout || done.stderr.slice(-2000)}`);
  return tasks.map((_, i) => JSON.parse(readFileSync(join(answers, `${i}.json`), "utf8")));
}

/** For each program that did not compile, its outcome and cause. */
export function compile(programs, target, { tool, jobs }, folder) {
  if (!programs.length) return [];
  const flags = ["-o", ".", "--target", target, "--threads", jobs, "--no-record", "--json"];
  const graphs = programs.map(({ graph }) => basename(graph));
  const done = run(tool, ["compile", ...graphs, ...flags], { cwd: folder }, programs.length);
  if (done.status !== 0 && done.status !== 1) throw new Error(`the compiler failed\n${done.stderr.slice(-2000)}`);
  return JSON.parse(done.stdout).jobs.map(verdictOf);
}

function verdictOf({ status, diagnostics }) {
  if (status === "succeeded") return undefined;
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  // TensorFlow has run the program, so to call it invalid is a fault too.
  const fault = errors.find((error) => error.fault !== "unsupported");
  if (fault || !errors.length) return { outcome: "crash", cause: fault?.message ?? status };
  const [{ code, op, message }] = errors;
  return { outcome: "refused", cause: `${code} ${op ?? ""}`, detail: message };
}
