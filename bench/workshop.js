// What the cases work on and with: generated inputs, stores, servers and the command. Each is made once, on first use.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { range } from "./inputs/builder.js";
import { FAMILIES, modelOf, zooModel } from "./inputs/families.js";
import { writePb, writePbtxt, writeSavedModel } from "./inputs/graph.js";
import { writeMlir } from "./inputs/mlir.js";
import { ROOT } from "./internals.js";

const WRITERS = { mlir: writeMlir, savedmodel: writeSavedModel, pb: writePb, pbtxt: writePbtxt };
const COMMAND = join(ROOT, "packages/cli/bin/passmill.js");
// A variable such as PASSMILL_SERVER would send the commands elsewhere.
const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("PASSMILL_")));
const ENVIRONMENT = { ...inherited, PATH: `${process.env.PATH}${delimiter}${join(ROOT, ".tools/bin")}` };

export class Workshop {
  folder = mkdtempSync(join(tmpdir(), "passmill-bench-"));
  isClosed = false;
  #made = new Map();
  #closers = [];
  #scratches = [];
  #serial = 0;

  once(key, make) {
    const id = JSON.stringify(key);
    if (!this.#made.has(id)) this.#made.set(id, make());
    return this.#made.get(id);
  }

  /** A path that nothing has yet. */
  path(name = "") {
    return join(this.folder, `${this.#serial++}${name}`);
  }

  /** The same, but it is removed after the measurement. */
  scratch() {
    this.#scratches.push(this.path());
    return this.#scratches.at(-1);
  }

  clearScratch() {
    for (const path of this.#scratches.splice(0)) rmSync(path, { recursive: true, force: true });
  }

  model(family, size, format = FAMILIES[family].formats[0], fault = false) {
    return this.once(["model", family, size, format, fault], () => {
      const path = this.path(`-${family}${format === "savedmodel" ? "" : `.${format}`}`);
      WRITERS[format](modelOf(family, size, format, fault), path);
      return path;
    });
  }

  /** A folder of small models. */
  zoo(count) {
    return this.once(["zoo", count], () => {
      const path = this.path("-zoo");
      mkdirSync(path);
      for (const i of range(count)) writeMlir(zooModel(i), join(path, `m${i}.mlir`));
      return path;
    });
  }

  /** Two runs of the input in a store, which is a new one if `isAlone`. Their targets differ, so every output does. */
  history(input, isAlone) {
    return this.once(["history", input], async () => {
      const store = this.once(["store", isAlone && input], () => this.path("-store"));
      const compile = async (target) => {
        const args = ["compile", input, "-o", this.scratch(), "--store", store, "--target", target, "--json"];
        return JSON.parse(await this.command(args, [0, 1])).jobs[0];
      };
      return { store, before: await compile("mhlo"), after: await compile("stablehlo") };
    });
  }

  #start(args) {
    if (this.isClosed) throw new Error("the benchmark was interrupted");
    const child = spawn(process.execPath, [COMMAND, ...args], { cwd: this.folder, env: ENVIRONMENT });
    const ended = once(child, "close");
    this.onClose(() => child.kill() && ended);
    return { child, errors: text(child.stderr), ended };
  }

  /** Runs `passmill`, and gives what it printed. The time of a run that went wrong means nothing, so that throws. */
  async command(args, statuses = [0]) {
    const { child, errors, ended } = this.#start(args);
    const [output, [status]] = await Promise.all([text(child.stdout), ended]);
    if (statuses.includes(status)) return output;
    throw new Error(`passmill ${args.join(" ")} ended with ${status}: ${(await errors).slice(0, 600)}`);
  }

  /** The URL of `passmill serve` or `view` on this store. */
  server(command, store, ...flags) {
    return this.once(["server", command, store], async () => {
      const { child, errors } = this.#start([command, "--port", "0", "--store", store, "--json", ...flags]);
      for await (const line of createInterface(child.stdout)) {
        const { url } = JSON.parse(line);
        if (!url) continue;
        setImmediate(() => child.stdout.resume());
        return url.replace(/\/$/, "");
      }
      throw new Error(`passmill ${command} ended: ${await errors}`);
    });
  }

  /** A farm whose threads have compiled before. */
  farm() {
    return this.once(["farm"], async () => {
      const url = await this.server("serve", this.path("-farm"), "--rate-limit", "1000000000");
      await this.command(["compile", this.zoo(9), this.model("ops", 2000), "-o", this.scratch(), "--server", url]);
      return url;
    });
  }

  onClose(close) {
    this.#closers.push(close);
  }

  async close() {
    this.isClosed = true;
    await Promise.allSettled(this.#closers.splice(0).map((close) => close()));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
