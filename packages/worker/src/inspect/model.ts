/** What a model offers and holds. It is imported but not compiled, and its checkpoint is never opened. */

import { tf, tf_saved_model } from "@passmill/dialects";
import { importModel, isTensorFlowOp, type Model, openModel } from "@passmill/importer";
import {
  type Diagnostic,
  DiagnosticError,
  elementOf,
  hasBody,
  isPublic,
  type Operation,
  type Shape,
  shapeOf,
  signatureAttributes,
  signatureOf,
  symbolName,
  Trait,
  type Type,
  verify,
} from "@passmill/ir";
import {
  boundSymbol,
  exportedNames,
  initializerNames,
  inputNames,
  namingCustomOps,
  Program,
  refusalFor,
  type Support,
  signatureName,
  splitList,
  supportOf,
  TENSOR,
} from "@passmill/passes";
import { Input, isGraphFile } from "../job/input.ts";
import { DEFAULT_OPTIONS } from "../option-specs.ts";

export interface TensorInfo {
  readonly name: string;
  /** The graph's tensor, as `--inputs` and `--outputs` take it. */
  readonly tensor?: string;
  readonly type: string;
  /** With -1 for an unknown size. Null if the file does not state even the rank. */
  readonly shape: Shape | null;
}

export interface OpInfo {
  readonly name: string;
  readonly count: number;
  readonly supported: boolean;
  readonly support?: Support;
  /** If it is not supported: the code and the message that `compile` refuses it with. */
  readonly code?: string;
  readonly cause?: string;
}

export interface SignatureInfo {
  readonly name: string;
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  /** The variables and the ops that it reaches. */
  readonly variables: readonly TensorInfo[];
  readonly ops: readonly OpInfo[];
  /** Why it could not be read. */
  readonly diagnostics: readonly Diagnostic[];
}

export interface Inspection {
  readonly format: "SavedModel" | "GraphDef" | "MLIR";
  /** A SavedModel's graphs, each as its tags with commas between. The first is the one that is described. */
  readonly tags: readonly string[];
  readonly signatures: readonly SignatureInfo[];
  /** Notes on how it was opened, such as which version was taken. */
  readonly diagnostics: readonly Diagnostic[];
}

/** Throws a DiagnosticError for a model that cannot be opened. */
export async function inspectModel(path: string, tags: string | undefined): Promise<Inspection> {
  const input = new Input({ path, label: path, options: DEFAULT_OPTIONS });
  const { files } = input;
  try {
    if (!isGraphFile(files))
      return { format: "MLIR", tags: [], signatures: functionsOf(input.read()), diagnostics: [] };
    const model = await openModel(files, { tags: tags === undefined ? undefined : splitList(tags), verify: false });
    const names = model.signatures ? [...model.signatures.keys()].sort() : [undefined];
    const signatures = names.map((name) => graphSignature({ ...model, savedValue: () => undefined }, name));
    const format = model.signatures ? "SavedModel" : "GraphDef";
    return { format, tags: model.tags ?? [], signatures, diagnostics: model.notes };
  } finally {
    files.close();
  }
}

function functionsOf(module: Operation): SignatureInfo[] {
  const errors = verify(module, { shapes: false });
  if (errors.length) throw new DiagnosticError(errors);
  const program = new Program(module);
  return program.symbols
    .functions()
    .filter((fn) => isPublic(fn) && hasBody(fn) && !initializerNames(module).includes(symbolName(fn)))
    .map((fn) => describe(program, fn));
}

function graphSignature(model: Model, signature: string | undefined): SignatureInfo {
  const name = signature ?? "main";
  try {
    const [module, bodies] = importModel(model, { signature });
    for (const body of bodies) body.load();
    const described = describe(new Program(module), bodies[0].fn);
    // The importer leaves results' shapes to shape inference, so the stated ones come from the signature.
    const ports = model.signatures?.get(name)?.outputs;
    const outputs = described.outputs.map((output, i) => {
      const tensor = ports?.[i].tensor ?? (output.name.includes(":") ? output.name : `${output.name}:0`);
      return { ...output, tensor, shape: ports?.[i].shape ?? output.shape };
    });
    return { ...described, name, outputs: outputs.sort(byName), inputs: described.inputs.toSorted(byName) };
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    return { name, inputs: [], outputs: [], variables: [], ops: [], diagnostics: error.diagnostics };
  }
}

function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : 1;
}

function tensorInfo(name: string, type: Type): TensorInfo {
  return { name, type: elementOf(type).text.replace("!tf_type.", ""), shape: shapeOf(type) ?? null };
}

function describe(program: Program, fn: Operation): SignatureInfo {
  const signature = signatureOf(fn);
  const [inputs, variables]: TensorInfo[][] = [[], []];
  signatureAttributes(fn, "arg_attrs").forEach((attributes, i) => {
    const [type, bound] = [signature.inputs[i], boundSymbol(attributes)];
    const variable = bound && tf_saved_model.global_tensor.match(program.symbols.lookup(bound));
    const name = bound ?? signatureName(attributes) ?? inputNames(attributes, i)[0] ?? `arg${i}`;
    if (bound) variables.push(tensorInfo(name, variable ? variable.type : type));
    else inputs.push({ ...tensorInfo(name, type), tensor: attributes.string(TENSOR) });
  });
  const outputs = signatureAttributes(fn, "res_attrs").map((attributes, i) =>
    tensorInfo(signatureName(attributes) ?? `result${i}`, signature.results[i]),
  );
  const found = new Map<string, Operation[]>();
  for (const name of program.callGraph().reachableFrom([symbolName(fn)])) {
    program.symbols.function(name)?.walk((op) => {
      if (!op.has(Trait.Terminator)) found.get(op.name)?.push(op) ?? found.set(op.name, [op]);
    });
  }
  for (const op of found.get(tf.VarHandleOp.name) ?? []) {
    const name = op.attributes.string("shared_name") ?? "";
    if (!variables.some((it) => it.name === name))
      variables.push(tensorInfo(name, tf.subtypeOf(op.result.type) ?? op.result.type));
  }
  const ops = [...found.values()].map(opInfo).sort(byName);
  const [name = symbolName(fn)] = exportedNames(fn);
  return { name, inputs, outputs, variables: variables.sort(byName), ops, diagnostics: [] };
}

function opInfo(ops: readonly Operation[]): OpInfo {
  const [op] = ops;
  const [support, counted] = [supportOf(op.definition), { name: op.name, count: ops.length }];
  if (support) return { ...counted, supported: true, support };
  const { code, message } = namingCustomOps(refusalFor(op).at(op), isTensorFlowOp);
  return { ...counted, supported: false, code, cause: message.replace(`'${op.name}' op `, "") };
}
