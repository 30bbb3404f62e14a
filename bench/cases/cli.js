// The command, as whole processes.

import { FAMILIES } from "../inputs/families.js";
import { along, historyOf, inputOf, LEGALIZE, statusesOf } from "./axes.js";

const compileArgs = ({ workshop }, input, ...flags) => ["compile", input, "-o", workshop.scratch(), ...flags];

const compile = (name, axes, { format, flags = [] } = {}) =>
  along(`cli/${name}`, axes, (it, axis) => {
    const args = compileArgs(it, inputOf(it, axis, format), "--store", it.workshop.scratch(), ...flags);
    return it.time(() => it.workshop.command(args, statusesOf(axis)));
  });

/** A command on a store that holds two runs of the input. */
const stored = (name, axes, argsFor, statuses) =>
  along(`cli/${name}`, axes, async (it, axis) => {
    const history = await historyOf(it, axis);
    const args = [...argsFor(history, it, axis), "--store", history.store];
    await it.time(() => it.workshop.command(args, statuses));
  });

const onModel = (name, axes, format, argsFor, fault) =>
  along(`cli/${name}`, axes, ({ workshop, size, time }, axis) => {
    const args = argsFor(workshop.model(axis, size, format, fault), workshop);
    return time(() => workshop.command(args));
  });

const CODE = ["ops", "functions"];

export const CLI_CASES = [
  ...compile("compile", [...Object.keys(FAMILIES), "jobs"]),
  ...compile("compile-pb", ["ops", "weights"], { format: "pb" }),
  ...compile("compile-pbtxt", ["ops"], { format: "pbtxt" }),
  ...compile("compile-mlir", ["weights"], { format: "mlir" }),
  ...compile("compile-external", ["weights", "variables"], { flags: ["--weights", "external"] }),
  ...onModel("inspect", ["ops", "variables"], "savedmodel", (path) => ["inspect", path]),
  ...onModel("opt", CODE, "mlir", (path, shop) => ["opt", path, "--canonicalize", "-o", shop.scratch()]),
  ...onModel("reduce", [...CODE, "depth", "loops"], "pb", (path, shop) => ["reduce", path, "-o", shop.scratch()], true),
  ...stored("show", CODE, ({ after }) => ["show", after.id]),
  ...stored("diff", [...CODE, "variables"], ({ after }) => ["show", after.id, "--pass", `${LEGALIZE}`]),
  ...stored("ir", ["ops"], ({ after }) => ["show", after.id, "--pass", `${LEGALIZE}`, "--ir"]),
  ...stored("list", ["jobs"], () => ["show"]),
  ...stored("runs", ["jobs"], () => ["runs"]),
  ...stored("report", ["jobs", "blockers"], ({ after }) => ["report", after.batch]),
  ...stored("report-html", ["jobs"], ({ after }) => ["report", after.batch, "--format", "html"]),
  ...stored("compare", ["jobs", ...CODE], ({ before, after }) => ["compare", before.batch, after.batch]),
  ...stored("gc", ["jobs"], () => ["gc", "--dry-run"]),
  ...along("cli/cached", ["jobs", "weights"], async (it, axis) => {
    const { workshop, time } = it;
    const input = inputOf(it, axis);
    const run = (store) => workshop.command(compileArgs(it, input, "--store", store), statusesOf(axis));
    const store = await workshop.once(["cache", input], async () => {
      const path = workshop.path("-cache");
      await run(path);
      return path;
    });
    await time(() => run(store));
  }),
  ...along("cli/farm", ["jobs", "weights"], async (it, axis) => {
    const args = compileArgs(it, inputOf(it, axis), "--server", await it.workshop.farm(), "--no-cache");
    await it.time(() => it.workshop.command(args, statusesOf(axis)));
  }),
];
