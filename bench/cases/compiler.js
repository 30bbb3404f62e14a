// The importers, each pass of `compile` and their diffs, warm and on one thread, in this process.

import { FAMILIES } from "../inputs/families.js";
import { internals } from "../internals.js";

const { compile, compilePipeline, Input, Journal, Program, printTo, Recorder, runPipeline, verify } = internals;
const OPTIONS = { target: "stablehlo", record: true };
const STEPS = compilePipeline(OPTIONS);

async function withModule(path, use) {
  const input = new Input({ path, label: path, options: OPTIONS });
  try {
    await input.open(true);
    return use(input.read());
  } finally {
    input.files.close();
  }
}

const importing = (family, format) => ({
  name: `import/${format}/${family}`,
  axis: FAMILIES[family],
  isWarm: true,
  async run({ size, workshop, book, now }) {
    const path = workshop.model(family, size, format);
    const start = now();
    await withModule(path, () => book("", now() - start));
  },
});

const passes = (family) => ({
  name: `pass/${family}`,
  axis: FAMILIES[family],
  isWarm: true,
  parts: [...new Set(["verify", ...STEPS.map(({ pass }) => pass.name), "record", "print"])],
  run: ({ size, workshop, book, now }) =>
    withModule(workshop.model(family, size), (module) => {
      let last = now();
      const lap = (part) => {
        const before = last;
        last = now();
        book(part, last - before);
      };
      const [broken] = verify(module, { shapes: false });
      lap("verify");
      const [program, recorder] = [new Program(module), new Recorder(0, true)];
      recorder.read(program, 0);
      lap("record");
      const hooks = [{ after: ({ step }) => lap(step.pass.name) }, recorder, { after: () => lap("record") }];
      if (broken || runPipeline(program, STEPS, { hooks }) === Boolean(FAMILIES[family].fails))
        throw new Error((broken ?? program.diagnostics[0])?.message ?? "the model was to be refused");
      recorder.finish();
      lap("record");
      if (!program.hasErrors) printTo({ text() {}, bytes() {}, weights() {} }, module);
      lap("print");
    }),
});

/** Reading a job's record: its stats, and the diff of every pass. */
const journal = (family) => ({
  name: `journal/${family}`,
  axis: FAMILIES[family],
  isWarm: true,
  async run({ size, workshop, book, now }) {
    const path = workshop.model(family, size);
    const outcome = await workshop.once(["journal", path], () => compile({ path, label: path, options: OPTIONS }, 0));
    const start = now();
    const record = new Journal(outcome.journal);
    for (const { index } of record.stats()) record.diff(index);
    book("", now() - start);
  },
});

export const COMPILER_CASES = [
  ...Object.entries(FAMILIES).flatMap(([family, { formats }]) => formats.map((format) => importing(family, format))),
  ...Object.keys(FAMILIES).map(passes),
  ...["ops", "dynamic", "functions", "variables", "loops", "steps", "switches", "ports"].map(journal),
];
