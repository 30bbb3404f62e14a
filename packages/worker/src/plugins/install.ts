/**
 * Runs plugins against this copy of the compiler. What they register is wrapped, so that a fault of theirs is reported
 * as theirs, at their line.
 */

import { SourceMap } from "node:module";
import { dirname, join } from "node:path";
import { compileFunction } from "node:vm";
import { DiagnosticError, type Operation, Refusal, symbolName, Value, verify } from "@passmill/ir";
import * as api from "@passmill/passes/plugin-api";
import type { Plugin } from "../compile-task.ts";
import { PLUGIN_API, PluginError, PURE_MODULES } from "./bundle.ts";

/** Call it before any IR is made. Throws a PluginError. */
export function installPlugins(plugins: readonly Plugin[]): void {
  for (const plugin of plugins) new Installation(plugin).run();
}

/** Stands in for `process`, since a result that depended on it would be cached under a key that does not. */
const NO_PROCESS = new Proxy(
  {},
  {
    get(_, name): never {
      throw new Error(`a plugin cannot read process.${String(name)}, because no cache key holds it`);
    },
  },
);

class Installation {
  /** What stack traces call the script. */
  private readonly scriptName: string;
  private registrations = 0;

  constructor(private readonly plugin: Plugin) {
    this.scriptName = `plugin-${plugin.digest}`;
  }

  run(): void {
    const provided = { ...api, ...this.guardedApi() };
    const load = (name: string): unknown => {
      if (name === PLUGIN_API) return provided;
      if (PURE_MODULES.test(name)) return require(name);
      throw new Error(`"${name}" is not in its bundle`);
    };
    try {
      const module = { exports: {} };
      const script = compileFunction(this.plugin.code, ["module", "exports", "require", "process"], {
        filename: this.scriptName,
      });
      script(module, module.exports, load, NO_PROCESS);
      if (!this.registrations) throw new Error("it calls none of defineOp, lower and addPass as it loads");
    } catch (error) {
      throw new PluginError(`the plugin ${this.plugin.file} cannot be loaded: ${this.describe(error)}`);
    }
  }

  private guardedApi(): Pick<typeof api, "defineOp" | "lower" | "addPass"> {
    return {
      defineOp: (name, spec) => {
        this.registrations++;
        if (!/^\w+\.[\w.]+$/.test(name)) throw new Error(`an op's name is like "tf.MyOp", and not "${name}"`);
        const { verify, infer, fold, foldInts, applies, canonicalize, effects } = spec;
        return api.defineOp(name, {
          ...spec,
          verify: verify && this.guard(verify),
          infer: infer && this.guard(infer),
          fold: fold && this.guard(fold),
          foldInts: foldInts && this.guard(foldInts),
          applies: applies && this.guard(applies),
          canonicalize: canonicalize && this.guard(canonicalize),
          effects: effects && this.guard(effects),
        });
      },
      lower: (definitions, lowering) => {
        this.registrations++;
        if (!definitions) throw new Error("lower was given no op; define it first, with defineOp");
        const guarded = this.guard(lowering);
        api.lower(definitions, (view, hlo, op) => this.checkedResults(guarded(view, hlo, op), op));
      },
      addPass: (pass, stage) => {
        this.registrations++;
        const run = this.guard(pass.run);
        const checked: typeof pass.run = (program, options) => {
          run(program, options);
          if (!program.hasErrors) this.verifyAfter(pass, program);
        };
        api.addPass({ ...pass, options: pass.options ?? {}, run: checked }, stage);
      },
    };
  }

  private guard<Args extends unknown[], Result>(action: (...args: Args) => Result): (...args: Args) => Result {
    return (...args) => {
      try {
        const result = action(...args);
        if (!(result instanceof Promise)) return result;
        result.catch(() => {});
        throw new Error("it returned a promise, but the compiler is synchronous");
      } catch (error) {
        throw error instanceof Refusal || error instanceof DiagnosticError ? error : this.failure(this.describe(error));
      }
    };
  }

  private checkedResults(built: Value | readonly Value[], { results }: Operation): readonly Value[] {
    const values = [built].flat();
    if (values.length !== results.length || !values.every((value) => value instanceof Value))
      throw this.failure(`its lowering must return a value for each of the op's ${results.length} results`);
    return values;
  }

  private verifyAfter({ name }: api.Pass, program: api.Program): void {
    const { code, fault, remedy } = this.failure("");
    for (const error of verify(program.module, { elsewhere: (fn) => program.isElsewhere(symbolName(fn)) }))
      program.report({ ...error, code, fault, remedy, message: `${name} left invalid IR: ${error.message}` });
  }

  private failure(cause: string): Refusal {
    return new Refusal("plugin", "internal", `failed in a plugin: ${cause}`, `Fix the plugin ${this.plugin.file}.`);
  }

  /** The error's message, after the place in the plugin's own files where it arose. */
  private describe(error: unknown): string {
    if (!(error instanceof Error)) return String(error);
    const [, line, column] = new RegExp(`${this.scriptName}:(\\d+):(\\d+)`).exec(error.stack ?? "") ?? [];
    const origin = line && new SourceMap(JSON.parse(this.plugin.sourceMap)).findOrigin(Number(line), Number(column));
    if (!origin || !("fileName" in origin)) return error.message;
    const file = join(dirname(this.plugin.file), decodeURIComponent(origin.fileName));
    return `${file}:${origin.lineNumber}: ${error.message}`;
  }
}
