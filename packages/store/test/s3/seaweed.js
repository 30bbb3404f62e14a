// A SeaweedFS of the test's own, on loopback, with one bucket.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { vi } from "vitest";
import { S3Client } from "../../src/s3-client.ts";
import { s3Settings } from "../../src/s3-settings.ts";

const PATH = `${process.env.PATH}${delimiter}${join(import.meta.dirname, "../../../../.tools/bin")}`;
const PORTS = ["s3", "master", "volume", "filer"].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export class Seaweed {
  #folder = mkdtempSync(join(tmpdir(), "passmill-weed-"));
  #ports;
  #child;
  #ended;
  /** The variables with which a process reaches `s3://farm`. */
  env;

  async start() {
    this.#ports ??= await freePorts(PORTS.length);
    this.env ??= {
      AWS_ENDPOINT_URL_S3: `http://127.0.0.1:${this.#ports[0]}`,
      AWS_ACCESS_KEY_ID: randomBytes(8).toString("hex"),
      AWS_SECRET_ACCESS_KEY: randomBytes(16).toString("hex"),
      AWS_SESSION_TOKEN: "",
      AWS_REGION: "us-east-1",
    };
    const flags = [
      ...["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-dir=."],
      ...["-s3", "-s3.port.iceberg=0", "-s3.iam=false", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"],
      ...["-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=0"],
      ...PORTS.map((flag, i) => `-${flag}=${this.#ports[i]}`),
    ];
    const env = { ...this.env, PATH, HOME: this.#folder };
    this.#child = spawn("weed", ["server", ...flags], { cwd: this.#folder, env, stdio: ["ignore", "ignore", "pipe"] });
    this.#ended = once(this.#child, "close");
    let log = "";
    this.#child.stderr.on("data", (text) => (log = (log + text).slice(-4000)));

    const client = this.client();
    const takesWrites = async () => {
      await client.send({ method: "PUT", body: [], expect: ["BucketAlreadyExists", "BucketAlreadyOwnedByYou"] });
      // A new master takes one write, and holds up the next until it is 15 s old.
      for (let i = 0; i < 3; i++) await client.send({ method: "PUT", key: "ready", body: [randomBytes(4096)] });
    };
    await vi.waitFor(takesWrites, { timeout: 90_000, interval: 200 }).catch((cause) => {
      throw new Error(`SeaweedFS did not start:\n${log}`, { cause });
    });
  }

  client() {
    return new S3Client(s3Settings("s3://farm", this.env));
  }

  signal(name) {
    this.#child.kill(name);
  }

  async kill() {
    this.#child?.kill("SIGKILL");
    await this.#ended;
    // No flag moves these.
    for (const [i, flag] of PORTS.entries()) {
      if (flag.endsWith("grpc"))
        rmSync(`/tmp/seaweedfs-${flag.split(".")[0]}-grpc-${this.#ports[i]}.sock`, { force: true });
    }
  }

  async remove() {
    await this.kill();
    rmSync(this.#folder, { recursive: true });
  }
}
