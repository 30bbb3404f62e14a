// What the fuzzer prints: the failing programs, the causes of all that were not right, and the totals.

const OUTCOMES = ["right", "refused", "set aside", "not generated", "wrong", "crash"];
const SEEDS_SHOWN = 5;

export function isFailure({ outcome }) {
  return outcome === "wrong" || outcome === "crash";
}

function describe({ seed, target, outcome, cause, detail, listing }) {
  const body = [detail, listing].filter(Boolean).join("\n").replace(/^/gm, "    ");
  return `seed ${seed} (${target}): ${outcome}: ${cause}\n${body}`;
}

function causes(programs, outcome) {
  const seeds = new Map();
  for (const { cause, seed } of programs.filter((program) => program.outcome === outcome))
    seeds.set(cause, [...(seeds.get(cause) ?? []), seed]);
  return [...seeds]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([cause, all]) => `${outcome}: ${all.length} x ${cause} (seeds ${all.slice(0, SEEDS_SHOWN).join(" ")})`);
}

export function report(programs, { verbose }) {
  const count = (outcome) => programs.filter((program) => program.outcome === outcome).length;
  const ops = programs.flatMap((program) => program.ops ?? []);
  const dynamic = programs.filter(({ isDynamic }) => isDynamic).length;
  return [
    ...programs.filter((program) => isFailure(program) || (verbose && program.listing)).map(describe),
    ...["refused", "set aside", "not generated"].flatMap((outcome) => causes(programs, outcome)),
    `${programs.length} programs, ${dynamic} with unknown sizes; ${ops.length} ops of ${new Set(ops).size} kinds`,
    `fuzz: ${OUTCOMES.map((outcome) => `${count(outcome)} ${outcome}`).join(", ")}`,
  ].join("\n");
}
