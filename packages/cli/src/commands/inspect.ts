/** `passmill inspect`. */

import { existsSync } from "node:fs";
import { type Diagnostic, DiagnosticError, renderDiagnostic } from "@passmill/ir/diagnostics";
import {
  type Inspection,
  inspectModel,
  type OpInfo,
  type SignatureInfo,
  type TensorInfo,
} from "@passmill/worker/inspect";
import { CommandError, EXIT } from "../command-error.ts";
import { print, printJson } from "../terminal/stdout.ts";
import { supportText } from "../terminal/support.ts";
import { type Column, counted, paint, printable, table } from "../terminal/text.ts";

export interface InspectFlags {
  readonly tags?: string;
  readonly json?: boolean;
}

const MAX_VARIABLES = 20;

/** Returns the exit status. */
export async function inspect(path: string, { tags, json }: InspectFlags): Promise<number> {
  if (!existsSync(path)) throw new CommandError(`${path} does not exist`);
  try {
    const inspection = await inspectModel(path, tags);
    await (json ? printJson(inspection) : print(inspectionText(inspection, path)));
    return EXIT.success;
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    const { diagnostics } = error;
    if (json) await printJson({ diagnostics });
    else process.stderr.write(diagnosticsText(diagnostics, path));
    return EXIT.modelFailed;
  }
}

function diagnosticsText(diagnostics: readonly Diagnostic[], path: string): string {
  return diagnostics.map((it) => `${renderDiagnostic(it, path)}\n`).join("");
}

function inspectionText({ format, tags, signatures, diagnostics }: Inspection, path: string): string {
  const others = tags.length > 1 ? ` (--tags also takes: ${tags.slice(1).join("; ")})` : "";
  const tagged = tags.length ? `, tags ${tags[0]}${others}` : "";
  const heading = printable(`${path}: ${format}${tagged}, ${counted(signatures.length, "signature")}`);
  return [
    `${heading}\n${diagnosticsText(diagnostics, path)}`,
    ...signatures.map((signature) => signatureText(signature, path)),
  ].join("\n");
}

function signatureText({ name, inputs, outputs, variables, ops, diagnostics }: SignatureInfo, path: string): string {
  const heading = `${paint("bold", `Signature ${printable(name)}`)}\n`;
  if (diagnostics.length) return heading + diagnosticsText(diagnostics, path);
  const hidden = variables.length - MAX_VARIABLES;
  const unsupported = ops.filter(({ supported }) => !supported);
  const total = ops.reduce((sum, { count }) => sum + count, 0);
  const folded = ops.filter(({ support }) => support?.how === "folded").length;
  const verdict =
    (unsupported.length ? `${counted(unsupported.length, "kind")} not supported` : "all supported") +
    (folded ? `, ${folded} only with constant operands` : "");
  const parts = [
    tensorTable("Input", inputs),
    tensorTable("Output", outputs),
    tensorTable("Variable", variables.slice(0, MAX_VARIABLES)) +
      (hidden > 0 ? `... and ${hidden} more (--json lists them all)\n` : ""),
    ops.length ? table(OP_COLUMNS, [...unsupported, ...ops.filter(({ supported }) => supported)]) : "",
    `${counted(total, "op")} of ${counted(ops.length, "kind")}, ${verdict}.\n`,
  ];
  return (
    heading +
    parts
      .filter(Boolean)
      .join("\n")
      .replace(/^(?=.)/gm, "  ")
  );
}

const OP_COLUMNS: readonly Column<OpInfo>[] = [
  { title: "Op", cell: ({ name }) => printable(name) },
  { title: "Count", numeric: true, cell: ({ count }) => `${count}` },
  {
    title: "Support",
    cell: ({ support, cause = "" }) =>
      support ? supportText(support) : `${paint("red", "not supported")}: ${printable(cause)}`,
  },
];

function tensorTable(title: string, tensors: readonly TensorInfo[]): string {
  const columns: Column<TensorInfo>[] = [
    { title, cell: ({ name }) => printable(name) },
    { title: "Type", cell: ({ type }) => printable(type) },
    { title: "Shape", cell: ({ shape }) => (shape ? `[${shape.join(",")}]` : "not stated") },
  ];
  if (tensors.some(({ tensor }) => tensor)) columns.push({ title: "Tensor", cell: (it) => printable(it.tensor ?? "") });
  return tensors.length ? table(columns, tensors) : "";
}
