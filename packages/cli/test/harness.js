// Runs the built command as real processes, in folders that are removed afterwards.

import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, relative } from "node:path";
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import { vi } from "vitest";

export const ROOT = join(import.meta.dirname, "../../..");
export const COMMAND = join(ROOT, "packages/cli/bin/passmill.js");
const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^PASSMILL_|_COLOR$/.test(name)));
const ENVIRONMENT = { ...inherited, PATH: `${process.env.PATH}${delimiter}${join(ROOT, ".tools/bin")}` };

/** Waits until `check` returns something truthy. The limit is only there to end a test that would hang. */
export const until = (check) => vi.waitUntil(check, { timeout: 45_000, interval: 20 });

/** A pipeline for tests that are about everything around the passes. It removes `@unused` from `model()`. */
export const PRUNE = "symbol-dce";

/** A module with `weights` floats of weights, which stay in the input file if there are many. */
export function model({ weights = 4, seed = 0, additions = 1 } = {}) {
  const type = `tensor<${weights}xf32>`;
  const hex = Buffer.from(Float32Array.from({ length: weights }, (_, i) => i + seed).buffer).toString("hex");
  const add = (_, i) => `  %${i + 1} = "tf.AddV2"(%${i}, %x) : (${type}, ${type}) -> ${type}\n`;
  return `func.func @main(%x: ${type}) -> ${type} {
  %0 = "tf.Const"() <{value = dense<"0x${hex.toUpperCase()}"> : ${type}}> : () -> ${type}
${Array.from({ length: additions }, add).join("")}  return %${additions} : ${type}
}
func.func private @unused() {
  return
}
`;
}

export const BROKEN = "func.func @main() {\n  return %missing : i32\n}\n";

/** Takes minutes, so that it is surely still running when a test interrupts it. */
export const ENDLESS = { text: model({ additions: 200_000 }), pipeline: Array(2000).fill("cse").join() };

/** The code blocks of one language on a page of the docs. */
export function examplesIn(page, language) {
  const blocks = readFileSync(join(ROOT, page), "utf8").matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...blocks].flatMap(([, kind, code]) => (kind === language ? code : []));
}

export const isHealthy = async ({ url }) => (await fetch(`${url}/readyz`)).ok;

/** One command to the Redis at a unix:// URL. */
export async function ask(url, ...command) {
  const redis = new Redis({ path: url.replace("unix://", "") });
  return redis.call(...command).finally(() => redis.disconnect());
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export class Sandbox {
  /** For every process from now on. */
  env = {};
  /** The `uid` and `gid` of every process from now on. */
  account = {};
  /** What starts passmill. */
  command = [process.execPath, COMMAND];
  #processes = [];

  constructor(prefix = "passmill-") {
    this.path = realpathSync(mkdtempSync(join(tmpdir(), prefix)));
  }

  at(...parts) {
    return join(this.path, ...parts);
  }

  write(files) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(this.at(name)), { recursive: true });
      writeFileSync(this.at(name), text);
    }
  }

  /** Every file under a folder, hidden ones too. */
  files(folder) {
    const entries = readdirSync(this.at(folder), { recursive: true, withFileTypes: true });
    const paths = entries.filter((entry) => !entry.isDirectory()).map((entry) => join(entry.parentPath, entry.name));
    return paths.map((path) => relative(this.at(folder), path)).sort();
  }

  /** These change when a file is written again. */
  inodes(folder) {
    return this.files(folder).map((file) => statSync(this.at(folder, file)).ino);
  }

  spawn(program, args, env = {}) {
    const child = spawn(program, args, {
      ...this.account,
      cwd: this.path,
      env: { ...ENVIRONMENT, TMPDIR: this.path, ...this.env, ...env },
    });
    const output = { stdout: "", stderr: "" };
    for (const name of Object.keys(output))
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    const ended = once(child, "close").then(([status, signal]) => ({ status, signal, ...output }));
    const stop = (signal = "SIGTERM") => {
      child.kill(signal);
      return ended;
    };
    this.#processes.push(stop);
    return { child, output, ended, stop };
  }

  start(args, env) {
    const [program, ...rest] = this.command;
    return this.spawn(program, [...rest, ...args], env);
  }

  run(args, env) {
    return this.start(args, env).ended;
  }

  async json(args) {
    const { stdout, stderr } = await this.run([...args, "--json"]);
    if (!stdout) throw new Error(`passmill ${args.join(" ")} printed nothing: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Starts `serve` or `worker`, and returns it with the fields that it logged up to the line `ready`. */
  async #service(args, ready) {
    const service = this.start([...args, "--json"]);
    const fields = {};
    await new Promise((resolve, reject) => {
      createInterface(service.child.stdout).on("line", (line) => {
        if (Object.assign(fields, JSON.parse(line)).msg === ready) resolve();
      });
      service.ended.then(({ stderr }) => reject(new Error(`${args[0]} ended: ${stderr}`)));
    });
    return { ...service, url: fields.url, redis: fields.redis, workerPid: fields.pid };
  }

  serve(...args) {
    return this.#service(["serve", "--port", "0", "--store", "farm", "--threads", "1", ...args], "listening");
  }

  view(...args) {
    return this.#service(["view", "--port", "0", ...args], "listening");
  }

  worker(redis, ...args) {
    return this.#service(["worker", "--redis", redis, "--store", "farm", "--threads", "1", ...args], "worker started");
  }

  /** A Redis of the test's own, which keeps nothing on disk. */
  async redis(...args) {
    const redis = this.spawn("redis-server", [
      "--port",
      "0",
      "--unixsocket",
      this.at("redis.sock"),
      "--save",
      "",
      ...args,
    ]);
    await until(() => /ready to accept connections/i.test(redis.output.stdout));
    return redis;
  }

  async redisOnPort(...args) {
    const port = await freePort();
    return { ...(await this.redis("--bind", "127.0.0.1", "--port", `${port}`, ...args)), port };
  }

  get redisUrl() {
    return `unix://${this.at("redis.sock")}`;
  }

  async remove() {
    await Promise.all(this.#processes.map((stop) => stop("SIGKILL")));
    // A private Redis outlives a killed server by a moment, and writes as it ends.
    rmSync(this.path, { recursive: true, force: true, maxRetries: 10 });
  }
}
