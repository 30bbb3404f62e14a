// Prints docs/passes.md. A pass's example is fixtures/examples/PASS.mlir, or else the shortest fixture on which it
// changes or says something.

import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const fixtures = join(root, "packages/passes/test/fixtures");

async function loadCompiler() {
  const directory = mkdtempSync(join(tmpdir(), "passmill-docs-"));
  const outfile = join(directory, "compiler.cjs");
  const contents = 'export * from "@passmill/passes"; export { printToString, Source } from "@passmill/ir";';
  try {
    await build({ stdin: { contents, resolveDir: root }, bundle: true, platform: "node", format: "cjs", outfile });
    return createRequire(import.meta.url)(outfile);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

const { PASSES, pipelineOf, printToString, Source, transform } = await loadCompiler();

/** What each step of the pipeline did to `text`. Empty if one failed. */
function examplesOf(text, pipeline) {
  const examples = [];
  let current;
  const hook = {
    before(step, program) {
      current = { step, before: printToString(program.module), said: program.diagnostics.length };
    },
    after(_, program) {
      const remarks = program.diagnostics.slice(current.said).filter(({ severity }) => severity === "remark");
      examples.push({ ...current, after: printToString(program.module), remarks });
    },
  };
  const { module } = transform(Source.fromText(text, "input.mlir"), pipelineOf(pipeline), {
    hooks: [hook],
    allowUnregistered: true,
  });
  return module ? examples : [];
}

function shortest(examples) {
  const length = ({ before, after }) => before.length + after.length;
  // An example that keeps its functions and has no options shows what the pass is for.
  const oddity = ({ step, after }) => Number(step.text !== step.pass.name) + 2 * Number(!after.includes("func.func"));
  return examples
    .filter(({ before, after, remarks }) => before !== after || remarks.length)
    .sort((a, b) => oddity(a) - oddity(b) || length(a) - length(b))[0];
}

/** The chunk, and each of its functions with those that it names. */
function partsOf(chunk) {
  const functions = chunk.match(/^func\.func [^\n]*\{\n[\s\S]*?^\}/gm) ?? [];
  const nameOf = (text) => /@[\w$.]+/.exec(text)?.[0];
  const withCallees = functions.map((fn) => {
    const kept = new Set([fn]);
    for (const user of kept) {
      const names = user.match(/@[\w$.]+/g) ?? [];
      for (const callee of functions) if (names.includes(nameOf(callee))) kept.add(callee);
    }
    return [...kept].join("\n");
  });
  return [chunk, ...withCallees];
}

const fromFixtures = readdirSync(fixtures, { recursive: true })
  .filter((name) => /(?<!\.out)\.mlir$/.test(name))
  .sort()
  .flatMap((name) => {
    const text = readFileSync(join(fixtures, name), "utf8");
    const [, pipeline] = /^\/\/ pipeline:(.*)/.exec(text);
    return text
      .split(/^\/\/ -----$/m)
      .flatMap(partsOf)
      .flatMap((part) => examplesOf(part, pipeline));
  });
const modules = [...new Set(fromFixtures.flatMap(({ before, after }) => [before, after]))];

/** A pass that no fixture names is tried on the modules of the others. */
function exampleFor({ name }) {
  const chosen = join(fixtures, "examples", `${name}.mlir`);
  const own = existsSync(chosen)
    ? shortest(examplesOf(readFileSync(chosen, "utf8"), name))
    : shortest(fromFixtures.filter(({ step }) => step.pass.name === name));
  const example = own ?? shortest(modules.flatMap((text) => examplesOf(text, name)));
  if (!example) console.error(`${name} has no example: add a fixture to packages/passes/test/fixtures`);
  return example;
}

const abridged = (text) => text.replace(/(?<="0x[0-9A-F]{16})[0-9A-F]{32,}/g, "...");
const fenced = (language, text) => `\`\`\`${language}\n${text.trimEnd()}\n\`\`\``;
const row = (...cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (heads, rows) => [heads, heads.map(() => "---"), ...rows].map((cells) => row(...cells)).join("\n");

function beforeAndAfter({ step, before, after, remarks }) {
  return [
    "Before:",
    fenced("mlir", abridged(before)),
    ...(before === after
      ? [`The remarks of \`${step.text}\`:`, fenced("text", remarks.map(({ message }) => message).join("\n"))]
      : [`After \`${step.text}\`:`, fenced("mlir", abridged(after))]),
  ];
}

function section(pass) {
  const example = exampleFor(pass);
  const options = Object.entries(pass.options).map(([name, { fallback, help }]) => [
    `\`${name}\``,
    fallback === undefined || fallback === "" ? "none" : `\`${fallback}\``,
    help,
  ]);
  return [
    `## ${pass.name}`,
    pass.summary,
    ...(options.length ? [table(["Option", "Default", "Meaning"], options)] : []),
    ...(example ? beforeAndAfter(example) : []),
  ];
}

const passes = [...PASSES.values()];
const page = [
  "# Passes",
  "`passmill opt` runs these passes; [cli.md](cli.md) has its flags. `npm run docs:passes` writes this page.",
  fenced("sh", "passmill opt input.mlir --pass-pipeline='builtin.module(func.func(cse),inline{selective})'"),
  "A function pass may be nested in `func.func(...)`, and a module pass may not.",
  table(
    ["Pass", "Runs on", "Summary"],
    passes.map(({ name, anchor, summary }) => [`[${name}](#${name})`, anchor, summary]),
  ),
  ...passes.flatMap(section),
];
process.stdout.write(`${page.join("\n\n")}\n`);
