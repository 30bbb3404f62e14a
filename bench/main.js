// `npm run bench`: times each feature at three sizes, and flags those that grow faster than their input.

import { writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { CLI_CASES } from "./cases/cli.js";
import { COMPILER_CASES } from "./cases/compiler.js";
import { DASHBOARD_CASES } from "./cases/dashboard.js";
import { LIBRARY_CASES } from "./cases/library.js";
import { REST_CASES } from "./cases/rest.js";
import { CLOCKS, growthOf, measure } from "./measure.js";
import { overheads } from "./overheads.js";
import { Workshop } from "./workshop.js";

const CASES = [...COMPILER_CASES, ...CLI_CASES, ...REST_CASES, ...LIBRARY_CASES, ...DASHBOARD_CASES];
/** The table leaves out a pass that takes less than this at the largest size. The JSON has them all. */
const MIN_SHOWN_MS = 10;

function positive(text) {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Expected a number above 0.");
}

// npm runs a script in the checkout, wherever it was asked to.
const userPath = (path) => resolve(process.env.INIT_CWD ?? ".", path);

const program = new Command("npm run bench --")
  .argument("[filter...]", "run the cases whose names hold one of these, such as cli/reduce, /cse or /jobs")
  .option("--list", "print the cases' names")
  .option("--json <file>", "also write the results to this file")
  .option("--models <path...>", "measure the overheads on these models")
  .option("--repeats <n>", "how often to repeat a short measurement", positive, 3)
  .option("--scale <n>", "multiply every size", positive, 1)
  .option("--cpu", "count the CPU time of all processes, for a busy machine (Linux only)")
  .addHelpText("after", "\nExit status: 1 if anything is flagged, and 2 if a case could not run.")
  .parse();
const { list, json, models = [], repeats, scale, cpu } = program.opts();
const filters = program.args.length ? program.args : [models.length ? "overhead/" : ""];
const wanted = (name) => filters.some((filter) => name.includes(filter));
const nameOf = ({ name }, part) => (part ? `${name}/${part}` : name);
const cases = CASES.filter((it) => (it.parts ?? [""]).some((part) => wanted(nameOf(it, part))));

const time = (milliseconds) => milliseconds.toFixed(milliseconds < 100 ? 1 : 0);
const line = (name, size, numbers, flag = "") =>
  console.log(
    `${name.padEnd(56)}${size.padEnd(16)}${numbers.map((it) => it.padStart(10)).join("")}  ${flag}`.trimEnd(),
  );

async function rowsOf(it, settings) {
  const sizes = [0.1, 1, 10].map((factor) => Math.max(1, Math.round(factor * scale * it.axis.usual)));
  const timesAt = (size) => measure(it.run, size, { ...settings, repeats: it.repeats ?? repeats });
  const results = [];
  for (const size of sizes) results.push(await timesAt(size));
  const rows = () =>
    [...results[2].keys()].map((part) => {
      const milliseconds = results.map((parts) => parts.get(part));
      return { name: nameOf(it, part), unit: it.axis.unit, sizes, milliseconds, ...growthOf(milliseconds, it.isWarm) };
    });
  // One pause of the collector or the machine is not to raise a flag. What a server keeps cannot be timed twice.
  if (it.repeats !== 1 && rows().some(({ isSuperlinear }) => isSuperlinear))
    for (const [part, again] of await timesAt(sizes[2])) results[2].set(part, Math.min(results[2].get(part), again));
  return rows();
}

async function run(workshop) {
  const settings = { workshop, clock: CLOCKS[cpu ? "cpu" : "wall"], repeats };
  const results = { rows: [], overheads: [], errors: [] };
  if (cases.length) line("Case", "Usual size", ["Tenth, ms", "Usual", "Tenfold", "Growth"]);
  for (const it of cases) {
    if (workshop.isClosed) return results;
    const rows = await rowsOf(it, settings).catch(({ message }) => {
      results.errors.push({ name: it.name, message });
      console.error(`${it.name} could not run: ${message.slice(0, 600)}`);
      return [];
    });
    for (const row of rows.filter(({ name }) => wanted(name))) {
      const { name, unit, sizes, milliseconds, growth, isSuperlinear } = row;
      results.rows.push(row);
      if (it.parts && wanted(`${it.name}/`) && milliseconds[2] < MIN_SHOWN_MS) continue;
      line(name, `${sizes[1]} ${unit}`, [...milliseconds.map(time), growth.toFixed(1)], isSuperlinear ? "GROWS" : "");
    }
  }
  for await (const row of overheads(wanted, models.map(userPath), settings)) {
    if (results.overheads.push(row) === 1) line("\nOverhead", " ", ["With, ms", "Without", "Ratio", "Limit"]);
    const numbers = [time(row.milliseconds), time(row.baselineMilliseconds), row.ratio.toFixed(2), `${row.limit}`];
    line(row.name, "", numbers, row.isOver ? "OVER" : "");
  }
  return results;
}

if (list) for (const { name } of cases) console.log(name);
else {
  const workshop = new Workshop();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => workshop.close().then(() => process.exit(2)));
  const results = await run(workshop).finally(() => workshop.close());
  const { rows, errors } = results;
  if (!cases.length && !results.overheads.length)
    program.error("No case has such a name: see --list.", { exitCode: 2 });
  const flagged = [...rows, ...results.overheads].filter((it) => it.isSuperlinear || it.isOver).map(({ name }) => name);
  console.log(`\nIn ${Math.round(process.uptime())} s. Flagged: ${flagged.join(", ") || "nothing"}.`);
  const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.version };
  const report = { version: 1, machine, clock: cpu ? "cpu" : "wall", ...results };
  if (json) writeFileSync(userPath(json), `${JSON.stringify(report, undefined, 2)}\n`);
  process.exitCode = errors.length ? 2 : flagged.length ? 1 : 0;
}
