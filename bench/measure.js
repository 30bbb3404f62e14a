// Clocks, repetition, and the judgement of growth.

import { readdirSync, readFileSync } from "node:fs";

const TICK_MS = 10;

function ownCpu() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** From Linux's /proc: the CPU time of a process's children, living or not, and with `isCounted` its own. */
function cpuUnder(pid, isCounted) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    const ticks = fields.slice(isCounted ? 11 : 13, 15).reduce((sum, it) => sum + Number(it), 0);
    const children = readdirSync(`/proc/${pid}/task`).flatMap(
      (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
    );
    return children.reduce((sum, child) => sum + cpuUnder(child, true), ticks * TICK_MS);
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return 0;
    throw error;
  }
}

/** `here` is for work in this process alone. */
export const CLOCKS = {
  wall: { now: () => performance.now(), here: () => performance.now() },
  cpu: { now: () => ownCpu() + cpuUnder(process.pid, false), here: ownCpu },
};

/** A measurement is not repeated once it has taken this long. */
const ENOUGH_MS = 700;

/**
 * The least time of each of the case's parts, over up to `repeats` runs. The case calls `time(work)` for its one part,
 * or `book(part, milliseconds)` for several. Whatever else it does is not timed.
 */
export async function measure(run, size, { workshop, clock, repeats }) {
  const least = new Map();
  for (let done = 0, spent = 0; done < repeats && spent < ENOUGH_MS; done++) {
    const parts = new Map();
    const book = (part, milliseconds) => parts.set(part, (parts.get(part) ?? 0) + milliseconds);
    const time = async (work) => {
      const start = clock.now();
      const answer = await work();
      book("", clock.now() - start);
      return answer;
    };
    await run({ size, workshop, time, book, now: clock.here });
    workshop.clearScratch();
    for (const [part, milliseconds] of parts) {
      least.set(part, Math.min(least.get(part) ?? milliseconds, milliseconds));
      spent += milliseconds;
    }
  }
  return least;
}

/** Ten times the input may cost this many times the time: caches and the collector make a linear job cost over ten. */
const MAX_GROWTH = 20;
/** A smaller excess than this is noise. */
const MIN_EXCESS_MS = 100;

/**
 * From the times at a tenth, one and ten times the usual size. The fixed cost, such as start-up, is where the line
 * through the first two meets size 0; a case that `isWarm` has none. `growth` is what the last step multiplies the rest by, which is 10 if linear.
 */
export function growthOf([small, usual, large], isWarm) {
  // A difference below a tenth of the time cannot be told from noise.
  const variable = isWarm ? usual : Math.min(usual, Math.max(((usual - small) * 10) / 9, usual / 10));
  const grown = Math.max(0, large - (usual - variable));
  const growth = grown / Math.max(variable, 0.1);
  return { growth, isSuperlinear: growth > MAX_GROWTH && grown - 10 * variable > MIN_EXCESS_MS };
}
