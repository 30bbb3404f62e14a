/** `passmill ops`, which also writes docs/ops.md. */

import { type SupportedOp, supportedOps, TENSORFLOW_VERSION } from "@passmill/worker/inspect";
import { print, printJson } from "../terminal/stdout.ts";
import { supportText } from "../terminal/support.ts";
import { table } from "../terminal/text.ts";

export interface OpsFlags {
  readonly json?: boolean;
  readonly markdown?: boolean;
}

const MEANINGS: Readonly<Record<Exclude<SupportedOp["support"]["how"], "kept">, string>> = {
  lowered: "becomes HLO ops",
  folded: "is computed at compile time, and refused if its operands are not constant",
  decomposed: "is rewritten as other ops by the pass that is named",
  "control flow": "becomes a call, a branch or a loop",
  dropped: "is removed: the compiled model neither checks nor prints",
  input: "becomes an argument of `@main`",
};

export async function ops({ json, markdown }: OpsFlags): Promise<void> {
  const supported = supportedOps();
  if (json) return printJson(supported.map(({ name, support }) => ({ name, ...support })));
  const columns = [
    { title: "Op", cell: ({ name }: SupportedOp) => name },
    { title: "Support", cell: ({ support }: SupportedOp) => supportText(support) },
  ];
  await print(markdown ? page(supported) : `${table(columns, supported)}\n${supported.length} ops.\n`);
}

function page(supported: readonly SupportedOp[]): string {
  const kinds = Object.entries(MEANINGS).map(
    ([how, meaning]) => `| ${how} | ${supported.filter(({ support }) => support.how === how).length} | ${meaning} |\n`,
  );
  const rows = supported.map(({ name, support }) => `| \`${name}\` | ${supportText(support)} |\n`);
  return `# Supported ops

<!-- Written by \`npm run docs:ops\` from the ops' definitions, their lowerings and the passes' rules. -->

Passmill supports these ${supported.length} ops of TensorFlow ${TENSORFLOW_VERSION} and of its MLIR dialect, where their names start with \`tf.\`.
\`passmill ops\` prints the same list, and \`passmill inspect MODEL\` checks a model against it.

A listed op is still refused, with [its cause](diagnostics.md), if it works on strings, if an operand that sets a shape
depends on data, or if an attribute has a value that cannot be lowered exactly.

| Support | Ops | Such an op |
| --- | ---: | --- |
${kinds.join("")}
| Op | Support |
| --- | --- |
${rows.join("")}`;
}
