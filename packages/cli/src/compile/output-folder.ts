/**
 * The folder that `-o` names. Files are written to a hidden folder in it and moved into place when their model has
 * succeeded, so a file that bears a model's name is always whole, and from that model's latest compile.
 */

import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, statSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { CommandError } from "../command-error.ts";
import { headOf, identityAt, type Model } from "./inputs.ts";

export const EXTENSIONS = [".mlir", ".safetensors"];

/** An output starts with the signature of its entry. */
const SIGNATURE_BYTES = 1 << 20;

/** Whether the module came with a `.safetensors` file. Any other of that name is the user's, such as a model's weights. */
function hasVariables(module: string): boolean {
  return existsSync(module) && headOf(module, SIGNATURE_BYTES).includes("tf.resource_name");
}

export class OutputFolder {
  private readonly drafts: string;
  private readonly draftStems: ReadonlyMap<Model, string>;

  /** Refuses, before anything is written, outputs that would replace an input or each other. */
  constructor(
    private readonly path: string,
    models: readonly Model[],
  ) {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory() === false) {
      throw new CommandError(`-o takes a folder, and ${path} is a file`);
    }
    this.requireNoClash(models);
    mkdirSync(path, { recursive: true });
    this.drafts = mkdtempSync(join(path, ".passmill-"));
    this.draftStems = new Map(models.map((model, index) => [model, join(this.drafts, `${index}`)]));
  }

  /** Where a model's files are written first, without their extensions. */
  draftStem(model: Model): string {
    const stem = this.draftStems.get(model);
    if (!stem) throw new Error(`${model.path} is not among the inputs`);
    return stem;
  }

  /** Replaces whatever an earlier compile left of the model by its drafts with these extensions. Returns their paths. */
  publish(model: Model, extensions: readonly string[]): string[] {
    const [module, variables] = this.pathsOf(model);
    // Removed, not renamed over: ext4 writes a file out to the disk before it lets it replace another.
    if (existsSync(variables) && (extensions.length > 1 || hasVariables(module))) unlinkSync(variables);
    if (existsSync(module)) unlinkSync(module);
    return extensions.map((extension) => {
      const path = join(this.path, model.name + extension);
      if (model.name.includes("/")) mkdirSync(dirname(path), { recursive: true });
      renameSync(this.draftStem(model) + extension, path);
      return path;
    });
  }

  discardDrafts(): void {
    // A thread may still be adding a file, if the command was interrupted.
    rmSync(this.drafts, { recursive: true, force: true, maxRetries: 3 });
  }

  private pathsOf({ name }: Model): string[] {
    return EXTENSIONS.map((extension) => join(this.path, name + extension));
  }

  private requireNoClash(models: readonly Model[]): void {
    const inputs = new Map(models.map((model) => [model.identity, model]));
    const owners = new Map<string, Model>();
    for (const model of models) {
      const paths = this.pathsOf(model);
      // File systems elsewhere ignore case by default.
      const key = process.platform === "linux" ? model.name : model.name.toLowerCase();
      const owner = owners.get(key);
      if (owner) {
        const remedy = "name a folder that holds both, or compile them apart";
        throw new CommandError(`${owner.path} and ${model.path} would both be written to ${paths[0]}: ${remedy}`);
      }
      owners.set(key, model);
      for (const path of paths) {
        const input = inputs.get(identityAt(path) ?? "");
        if (input) throw new CommandError(`${path} would replace the input ${input.path}: give -o another folder`);
      }
    }
  }
}
