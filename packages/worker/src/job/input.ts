/** A job's input, read into a module. */

import { extname } from "node:path";
import { ITSELF, ModelFiles } from "@passmill/importer/files";
import {
  type DeferredBody,
  type Diagnostic,
  DiagnosticError,
  type Operation,
  parseModule,
  parseModuleLazily,
  Source,
} from "@passmill/ir";
import { badOption, parseBindings, parseInputs, splitList } from "@passmill/passes";
import type { CompileTask } from "../compile-task.ts";

/** An unknown op is not a mistake in the text: it is one more blocker, for legalization to report with the rest. */
export const PARSING = { allowUnregistered: true };

/** Whether it is for the importer to read, and not the MLIR parser. */
export function isGraphFile({ isFolder, label }: ModelFiles): boolean {
  return isFolder || /^\.(pb|pbtxt)$/i.test(extname(label));
}

export class Input {
  readonly files: ModelFiles;
  /** What the user should know of how it was opened. */
  notes: readonly Diagnostic[] = [];
  private source: Source | undefined;
  /** Set for a SavedModel or a GraphDef. */
  private importGraph: ((findings?: Diagnostic[]) => [Operation, DeferredBody[]]) | undefined;

  constructor(private readonly task: CompileTask) {
    this.files = new ModelFiles(task.path, task.label);
  }

  /** Loads the importer if the input needs it. What is wrong with the input is thrown later, when it is read. */
  async open(verify: boolean): Promise<void> {
    const { files } = this;
    const { signature, tags, inputs = "", outputs, bind = "" } = this.task.options;
    if (!isGraphFile(files)) return;
    const { importModel, openModel } = await import("@passmill/importer");
    try {
      const model = await openModel(files, { tags: tags === undefined ? undefined : splitList(tags), verify });
      this.notes = model.notes;
      const feeds = [
        ...parseInputs(inputs).map(({ name, shape }) => ({ name, hasShape: shape !== undefined })),
        ...parseBindings(bind).map(({ name }) => ({ name, hasShape: false })),
      ];
      const boundary = { signature, feeds, outputs: outputs === undefined ? undefined : splitList(outputs) };
      this.importGraph = (findings) => importModel(model, boundary, findings);
    } catch (error) {
      if (!(error instanceof DiagnosticError)) throw error;
      this.importGraph = () => {
        throw error;
      };
    }
  }

  /** Whether it is a SavedModel or a GraphDef, and so has tensors to cut at. */
  get isGraph(): boolean {
    return this.importGraph !== undefined;
  }

  /** A new module each time. With `findings`, a graph is read past what the importer refuses: see `importModel`. */
  read(findings?: Diagnostic[]): Operation {
    if (!this.importGraph) return parseModule(this.text(), PARSING);
    const [module, bodies] = this.importGraph(findings);
    for (const body of bodies) body.load();
    return module;
  }

  /** The module with its functions' bodies still to be loaded. */
  skim(): [Operation, DeferredBody[]] {
    return this.importGraph?.() ?? parseModuleLazily(this.text(), PARSING);
  }

  /** The diagnostic with its line of the input. */
  explain(diagnostic: Diagnostic): Diagnostic {
    return this.source?.withExcerpt(diagnostic) ?? diagnostic;
  }

  private text(): Source {
    const { files, task } = this;
    if (task.options.outputs !== undefined)
      badOption(
        "--outputs names a graph's tensors, which MLIR does not have",
        "Leave it out, or compile the SavedModel.",
      );
    files.refuseOtherFormats(ITSELF);
    this.source ??= Source.fromFile(files.open(ITSELF), task.label);
    return this.source;
  }
}
