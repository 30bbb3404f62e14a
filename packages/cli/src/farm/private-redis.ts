/** A redis-server that belongs to one `passmill serve`: an append-only file, no eviction, and only a Unix socket. */

import { type ChildProcess, spawn } from "node:child_process";
import { accessSync, constants, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "@passmill/worker/queue";
import { CommandError } from "../command-error.ts";

const NOT_INSTALLED = `there is no redis-server on PATH. Install one, or name a running Redis with --redis URL.
  Debian, Ubuntu:  sudo apt-get install redis-server
  macOS:           brew install redis
  conda:           conda install -c conda-forge redis-server`;

/**
 * Runs its arguments until its stdin closes. The kernel closes that when this process ends, even by SIGKILL, so Redis
 * is never left behind.
 */
const TETHER = `exec 3<&0
"$@" & server=$!
{ read -r _ <&3; kill $server; } & watcher=$!
wait $server; status=$?
kill $watcher; wait; exit $status`;

/** The shortest limit on a socket's path, which is macOS's. */
const MAX_SOCKET_BYTES = 103;
const RESTART_MS = 1000;

export class PrivateRedis {
  private readonly socket: string;
  /** Holds a link to the folder, if the folder's own path is too long for a socket. */
  private readonly shortcut: string | undefined;
  private child: ChildProcess | undefined;
  private supervision: Promise<void> | undefined;
  private readonly stopping = new AbortController();

  /** Redis keeps its files in `folder`. */
  static async start(folder: string, log: Log): Promise<PrivateRedis> {
    const redis = new PrivateRedis(findRedis(), resolve(folder), log);
    try {
      if (await answers(redis.socket)) {
        throw new CommandError(`another server is using this store; to join it, pass --redis ${redis.url}`);
      }
      const ended = redis.launch();
      await redis.untilReady(ended);
      redis.supervision = redis.supervise(ended);
      return redis;
    } catch (error) {
      await redis.close();
      throw error;
    }
  }

  private constructor(
    private readonly program: string,
    private readonly folder: string,
    private readonly log: Log,
  ) {
    mkdirSync(folder, { recursive: true });
    this.socket = join(folder, "redis.sock");
    if (Buffer.byteLength(this.socket) <= MAX_SOCKET_BYTES) return;
    this.shortcut = mkdtempSync(join(tmpdir(), "passmill-"));
    symlinkSync(folder, join(this.shortcut, "redis"));
    this.socket = join(this.shortcut, "redis", "redis.sock");
  }

  get url(): string {
    return `unix://${this.socket}`;
  }

  async close(): Promise<void> {
    this.stopping.abort();
    this.child?.stdin?.destroy();
    await this.supervision;
    if (this.shortcut) rmSync(this.shortcut, { recursive: true, force: true });
  }

  /** Resolves when Redis has ended. */
  private launch(): Promise<void> {
    const settings = {
      port: "0",
      unixsocket: this.socket,
      unixsocketperm: "700",
      dir: this.folder,
      logfile: "redis.log",
      appendonly: "yes",
      appendfsync: "everysec",
      save: "",
      "maxmemory-policy": "noeviction",
    };
    const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
    // In a process group of its own, it outlives a Ctrl-C for as long as running jobs need it.
    const child = spawn("/bin/sh", ["-c", TETHER, "passmill-redis", this.program, ...args], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    this.child = child;
    return new Promise((resolve) => child.once("exit", () => resolve()).once("error", () => resolve()));
  }

  private async untilReady(ended: Promise<void>): Promise<void> {
    while (!(await answers(this.socket))) {
      if (await Promise.race([ended.then(() => true), sleep(10, false)])) {
        throw new CommandError(`${this.program} ended as it started${this.lastWords()}`);
      }
    }
  }

  private async supervise(first: Promise<void>): Promise<void> {
    const { signal } = this.stopping;
    await first;
    while (!signal.aborted) {
      this.log.error({}, `redis-server has ended, and will be started again${this.lastWords()}`);
      await sleep(RESTART_MS, undefined, { signal }).catch(() => {});
      if (!signal.aborted) await this.launch();
    }
  }

  private lastWords(): string {
    const path = join(this.folder, "redis.log");
    try {
      return `; ${path} ends: ${readFileSync(path, "utf8").trimEnd().split("\n").at(-1)}`;
    } catch {
      return ", and wrote no log";
    }
  }
}

function findRedis(): string {
  for (const folder of (process.env.PATH ?? "").split(delimiter).filter(Boolean)) {
    try {
      const path = resolve(folder, "redis-server");
      accessSync(path, constants.X_OK);
      return path;
    } catch {}
  }
  throw new CommandError(NOT_INSTALLED);
}

function answers(socket: string): Promise<boolean> {
  return new Promise((resolve) => {
    const connection = connect(socket, () => {
      connection.destroy();
      resolve(true);
    }).on("error", () => resolve(false));
  });
}
