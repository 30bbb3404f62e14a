// Makes a checkout ready to run: installs its packages if they are missing or out of date, and builds.

import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const modifiedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modifiedAt("node_modules/.package-lock.json") < modifiedAt("package-lock.json")) {
  console.log("Installing packages...");
  // No package needs its install script, and a few ask for a newer Node than they need.
  const command = "npm ci --include=dev --ignore-scripts --loglevel=error";
  const { status } = spawnSync(command, { cwd: root, stdio: "inherit", shell: true });
  if (status !== 0) process.exit(status ?? 1);
}
await import("./build.js");
