// What the cases of the interfaces grow along, with the input that has so much of it.

import { FAMILIES } from "../inputs/families.js";
import { internals } from "../internals.js";

const JOBS = { unit: "jobs", usual: 200 };

const axisNamed = (name) => (name === "jobs" ? JOBS : FAMILIES[name]);

export const inputOf = ({ workshop, size }, axis, format) =>
  axis === "jobs" ? workshop.zoo(size) : workshop.model(axis, size, format);

/** A zoo has a store to itself, so that the store's size is the zoo's. */
export const historyOf = (it, axis) => it.workshop.history(inputOf(it, axis), axis === "jobs");

/** The exit status of compiling that input. */
export const statusesOf = (axis) => (axis === "jobs" ? [0, 1] : [FAMILIES[axis].fails ? 1 : 0]);

/** A case for each axis. `run` takes what a case is given, and the axis. */
export const along = (name, axes, run, more) =>
  axes.map((axis) => ({ name: `${name}/${axis}`, axis: axisNamed(axis), run: (it) => run(it, axis), ...more }));

/** The number of the pass that changes most. */
export const LEGALIZE =
  1 + internals.compilePipeline({ target: "stablehlo" }).findIndex(({ pass }) => pass.name === "xla-legalize-tf");
