// The tests need a real redis-server. If PATH has none, this puts a private one in .tools/bin, from Debian's package or
// conda-forge's. It needs no root, and changes nothing outside the checkout but the package manager's cache.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const tools = join(import.meta.dirname, "../.tools");
const home = join(tools, "redis");
const launcher = join(tools, "bin/redis-server");

const works = (program) => spawnSync(program, ["--version"]).status === 0;
const run = (program, args, cwd) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });

/** Each source installs into `home`, and returns the program and the folders of the libraries that came with it. */
const SOURCES = {
  "apt-get"() {
    // Private package lists, since the machine's may be empty or stale and only root can refresh them.
    const apt = join(home, "apt");
    mkdirSync(join(apt, "lists/partial"), { recursive: true });
    const settings = ["-o", `Dir::State::Lists=${apt}/lists`, "-o", `Dir::Cache=${apt}`];
    run("apt-get", [...settings, "update"]);
    const plan = run("apt-get", [...settings, "--simulate", "--no-install-recommends", "install", "redis-server"]);
    const libraries = [...plan.matchAll(/^Inst (lib\S+)/gm)].map(([, name]) => name);
    run("apt-get", [...settings, "download", "redis-server", "redis-tools", ...libraries], apt);
    for (const file of readdirSync(apt)) if (file.endsWith(".deb")) run("dpkg", ["-x", file, home], apt);
    rmSync(apt, { recursive: true });
    const shared = readdirSync(home, { recursive: true }).filter((file) => /\.so(\.\d+)*$/.test(file));
    return { program: "usr/bin/redis-server", libraries: [...new Set(shared.map(dirname))] };
  },
  micromamba() {
    run("micromamba", ["create", "--yes", "--quiet", "--prefix", home, "--channel", "conda-forge", "redis-server"]);
    return { program: "bin/redis-server", libraries: [] };
  },
};

function writeLauncher({ program, libraries }) {
  const inHome = (path) => `$(dirname "$0")/${relative(dirname(launcher), join(home, path))}`;
  const environment = libraries.length ? `export LD_LIBRARY_PATH="${libraries.map(inHome).join(":")}"\n` : "";
  mkdirSync(dirname(launcher), { recursive: true });
  writeFileSync(launcher, `#!/bin/sh\n${environment}exec "${inHome(program)}" "$@"\n`, { mode: 0o755 });
}

function provide() {
  if (works("redis-server") || works(launcher)) return true;
  for (const [manager, install] of Object.entries(SOURCES)) {
    if (!works(manager)) continue;
    console.log(`There is no redis-server on PATH: fetching one into .tools/ with ${manager}...`);
    rmSync(home, { recursive: true, force: true });
    try {
      writeLauncher(install());
      run(launcher, ["--version"]);
      return true;
    } catch (error) {
      console.error(error.message);
    }
  }
  return false;
}

if (!provide()) {
  console.error("The tests need redis-server, and neither apt-get nor micromamba could fetch it.");
  console.error("Install it (on macOS: brew install redis) and run them again.");
  process.exitCode = 1;
}
