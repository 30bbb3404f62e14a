// The S3 tests need a real server. If PATH has no `weed`, this puts conda-forge's SeaweedFS in .tools/bin. It needs no
// root, and changes nothing outside the checkout but the package manager's cache.

import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";

const home = join(import.meta.dirname, "../.tools/seaweedfs");
const link = join(home, "../bin/weed");
const isSeaweed = (program) => spawnSync(program, ["version"]).status === 0;

if (!isSeaweed("weed") && !isSeaweed(link)) {
  console.log("There is no SeaweedFS on PATH: fetching one into .tools/ with micromamba...");
  for (const path of [home, link]) rmSync(path, { recursive: true, force: true });
  const create = ["create", "--yes", "--quiet", "--prefix", home, "--channel", "conda-forge", "seaweedfs>=4.18"];
  spawnSync("micromamba", create, { stdio: "inherit" });
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync("../seaweedfs/bin/weed", link);
  if (!isSeaweed(link)) {
    console.error("The S3 tests need SeaweedFS 4.18 or later, and micromamba could not fetch it.");
    console.error("Put its `weed` on PATH and run them again.");
    process.exitCode = 1;
  }
}
