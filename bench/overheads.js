// What recording, the cache and a farm cost, each against the same compile without it.

import { FAMILIES } from "./inputs/families.js";

/** `limit` is the ratio that is aimed for. Every local run has a new store, so each is a first run. */
const PAIRS = [
  { name: "overhead/record", limit: 1.15, flags: ["--no-cache"], baseline: ["--no-cache", "--no-record"] },
  { name: "overhead/cache", limit: 1.25, flags: [], baseline: ["--no-cache"] },
  { name: "overhead/farm", limit: 2, flags: ["--no-cache"], baseline: ["--no-cache"], isRemote: true },
];

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

function ownModels(workshop) {
  const usual = ["ops", "dynamic", "functions", "variables", "loops", "branches"];
  return [...usual.map((it) => workshop.model(it, FAMILIES[it].usual)), workshop.model("weights", 100)];
}

/** Yields a row for each pair that is `wanted`. The two sides take turns, after a turn that warms caches and the farm. */
export async function* overheads(wanted, paths, { workshop, clock, repeats }) {
  for (const { name, limit, flags, baseline, isRemote } of PAIRS.filter(({ name }) => wanted(name))) {
    const models = paths.length ? paths : ownModels(workshop);
    const timed = async (more) => {
      const start = clock.now();
      await workshop.command(["compile", ...models, "-o", workshop.scratch(), "--store", workshop.scratch(), ...more]);
      const milliseconds = clock.now() - start;
      workshop.clearScratch();
      return milliseconds;
    };
    const place = isRemote ? ["--server", await workshop.farm()] : [];
    const turns = [];
    for (let turn = 0; turn <= repeats; turn++) turns.push([await timed([...flags, ...place]), await timed(baseline)]);
    const [milliseconds, baselineMilliseconds] = [0, 1].map((side) => median(turns.slice(1).map((it) => it[side])));
    const ratio = milliseconds / baselineMilliseconds;
    yield { name, milliseconds, baselineMilliseconds, ratio, limit, isOver: ratio > limit };
  }
}
