// Installs the package as a user would: outside the checkout, in a path with spaces, and not as root. The git URL
// names the checkout's last commit. The current Node is PASSMILL_CURRENT_NODE's folder of programs, or conda-forge's.

import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, Sandbox } from "../harness.js";

const NOBODY = 65_534;
const isRoot = process.getuid() === 0;
const exec = (program, args, cwd = ROOT) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });
const giveAway = (path) => isRoot && exec("chown", ["-R", `${NOBODY}:${NOBODY}`, path]);

/** What all installs share, where a user who cannot enter the checkout can read it. */
const depot = new Sandbox("passmill depot ");
const sources = {};
const nodes = { "this Node": dirname(process.execPath), "the current Node": process.env.PASSMILL_CURRENT_NODE };

beforeAll(() => {
  chmodSync(depot.path, 0o755);
  mkdirSync(depot.at("home"));
  sources.tarball = depot.at(exec("npm", ["pack", "--silent", "--pack-destination", depot.path]).trim());
  exec("git", ["clone", "--quiet", "--bare", "--no-hardlinks", ROOT, depot.at("passmill.git")]);
  sources["git URL"] = `git+${pathToFileURL(depot.at("passmill.git"))}`;
  for (const path of ["bin/redis-server", "redis"])
    if (existsSync(join(ROOT, ".tools", path))) cpSync(join(ROOT, ".tools", path), depot.at(path), { recursive: true });
  giveAway(depot.path);
});
afterAll(() => depot.remove());

/** Not in the depot, since the scripts of a conda environment cannot start from a path with spaces. */
const conda = new Sandbox();
beforeAll(() => {
  if (nodes["the current Node"]) return;
  chmodSync(conda.path, 0o755);
  exec("micromamba", ["create", "--yes", "--prefix", conda.at("node"), "--channel", "conda-forge", "nodejs>=24"]);
  nodes["the current Node"] = conda.at("node/bin");
});
afterAll(() => conda.remove());

describe.each(Object.keys(nodes))("on %s", (node) => {
  describe.each(["tarball", "git URL"])("from the %s", (source) => {
    const user = new Sandbox("my modèls ");
    const succeed = async (program, ...args) => {
      const { status, stdout, stderr } = await user.spawn(program, args).ended;
      expect(status, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
      return stdout;
    };
    const text = (...path) => readFileSync(user.at(...path), "utf8");

    beforeAll(async () => {
      const { typescript } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).devDependencies;
      const outside = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));
      user.env = {
        ...Object.fromEntries(Object.keys(process.env).flatMap((name) => (/^npm_/.test(name) ? [[name]] : []))),
        PATH: [nodes[node], ...outside, depot.at("bin")].join(delimiter),
        HOME: depot.at("home"),
        npm_config_registry: exec("npm", ["config", "get", "registry"]).trim(),
      };
      user.account = isRoot ? { uid: NOBODY, gid: NOBODY } : {};
      user.command = [user.at("node_modules/.bin/passmill")];
      user.write({ "package.json": '{ "type": "module" }' });
      cpSync(join(ROOT, "packages/importer/test/models/counter"), user.at("counter"), { recursive: true });
      cpSync(join(ROOT, "example-plugin"), user.path, { recursive: true });
      cpSync(join(import.meta.dirname, "consumer"), user.path, { recursive: true });
      giveAway(user.path);
      const [uid, version] = JSON.parse(
        await succeed("node", "-p", "JSON.stringify([process.getuid(), process.version])"),
      );
      expect(uid).not.toBe(0);
      console.log(`installing from the ${source} as user ${uid}, on Node ${version}`);
      await succeed("npm", "install", "--no-audit", "--prefer-offline", sources[source], `typescript@${typescript}`);
    });
    afterAll(() => user.remove());

    test("it compiles a SavedModel to the checkout's bytes, and runs opt and a plugin", async () => {
      await succeed("npx", "passmill", "compile", "counter", "-o", "out put");
      const expected = depot.at(`expected ${node} ${source}`);
      await depot.json(["compile", user.at("counter"), "-o", expected, "--store", `${expected}/store`]);
      for (const file of ["counter.mlir", "counter.safetensors"])
        expect(text("out put", file)).toBe(readFileSync(join(expected, file), "utf8"));
      expect(await succeed(...user.command, "opt", "out put/counter.mlir", "--cse")).toContain("stablehlo.while");
      await succeed(...user.command, "compile", "model.pbtxt", "--plugin", "swish.js", "-o", "out put");
      expect(text("out put/model.mlir")).toContain("stablehlo.logistic");
    });

    test("it serves a farm, with its dashboard and its REST docs", async () => {
      const farm = await user.serve();
      await succeed(...user.command, "compile", "counter", "-o", "remote", "--server", farm.url);
      expect(text("remote/counter.mlir")).toContain("stablehlo.while");
      const page = await (await fetch(farm.url, { headers: { accept: "text/html" } })).text();
      const assets = [...page.matchAll(/(?:src|href)="(assets\/[^"]+)"/g)].map(([, path]) => path);
      expect(assets.some((path) => path.endsWith(".js"))).toBe(true);
      for (const path of [...assets, "docs"]) expect((await fetch(`${farm.url}/${path}`)).status, path).toBe(200);
      expect((await farm.stop()).status).toBe(0);
    });

    test("a program that imports it type-checks, with no workspace package in sight, and runs", async () => {
      expect(existsSync(user.at("node_modules/@passmill"))).toBe(false);
      await succeed("npx", "tsc");
      const printed = JSON.parse(await succeed("node", "built/main.js"));
      expect(printed).toEqual({ status: "succeeded", loops: true, text: expect.stringContaining("func.func @main") });
    });

    test("it carries its licence, and that of every library in its bundles", () => {
      expect(text("node_modules/passmill/LICENSE")).toContain("Apache License");
      const notices = text("node_modules/passmill/THIRD-PARTY-NOTICES.txt");
      const dist = "node_modules/passmill/packages/cli/dist";
      const bundles = user.files(dist).filter((file) => /\.c?js$/.test(file));
      const marks = bundles.flatMap((file) => [
        ...text(dist, file).matchAll(/^\/\/ .*node_modules\/((?:@.+?\/)?.+?)\//gm),
      ]);
      const bundled = new Set(marks.map(([, name]) => name));
      expect([...bundled]).toEqual(expect.arrayContaining(["fastify", "bullmq"]));
      expect([...bundled, "react"].filter((name) => !notices.includes(`-\n\n${name} `))).toEqual([]);
    });
  });
});
