/** A job's input, read into a module. */

import { join } from "node:path";
import {
  type DeferredBody,
  type Diagnostic,
  FileSource,
  type Operation,
  parseModule,
  parseModuleLazily,
  Source,
} from "@passmill/ir";
import type { CompileTask } from "../compile-task.ts";
import { INPUT_ITSELF } from "../record/result.ts";

/** An unknown op is not a mistake in the text: it is one more blocker, for legalization to report with the rest. */
const PARSING = { allowUnregistered: true };

export class Input {
  private readonly files = new Map<string, FileSource>();
  private source: Source | undefined;

  constructor(private readonly task: CompileTask) {}

  /** One of its files, which stays open until `close`. */
  file(name: string): FileSource {
    const file = this.files.get(name) ?? new FileSource(join(this.task.path, name), name);
    this.files.set(name, file);
    return file;
  }

  read(): Operation {
    return parseModule(this.text(), PARSING);
  }

  /** The module with its functions' bodies still to be loaded. */
  skim(): [Operation, DeferredBody[]] {
    return parseModuleLazily(this.text(), PARSING);
  }

  /** The diagnostic with its line of the input. */
  explain(diagnostic: Diagnostic): Diagnostic {
    return this.source?.withExcerpt(diagnostic) ?? diagnostic;
  }

  close(): void {
    for (const file of this.files.values()) file.close();
  }

  private text(): Source {
    this.source ??= Source.fromFile(this.file(INPUT_ITSELF), this.task.label);
    return this.source;
  }
}
