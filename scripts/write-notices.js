// Writes the licences of the libraries that the package carries inside its bundles. It lists all that the workspaces
// need at run time, which is more than the bundler keeps, so that none can be missed.

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const read = (...path) => readFileSync(join(root, ...path), "utf8");

const INTRODUCTION = `Passmill's bundles hold code and fonts from the libraries below, each under its own licence.

Its op signatures and message schemas are generated from TensorFlow, which is Copyright The TensorFlow Authors, under
the Apache License 2.0: see LICENSE.`;

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(read(folder, "package.json"));
  const files = readdirSync(join(root, folder), { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice)/i.test(entry.name))
    .map((entry) => read(folder, entry.name).trim());
  if (!license && !files.length) throw new Error(`${name} states no licence, so it cannot be bundled`);
  const by = author ? `, by ${author.name ?? author}` : "";
  return [`${name} ${version} (${license ?? "see below"})${by}`, ...files].join("\n\n");
}

const notices = Object.entries(JSON.parse(read("package-lock.json")).packages)
  .filter(([folder, { dev, link, os }]) => folder.includes("node_modules/") && !dev && !link && !os)
  .filter(([folder, { optional, devOptional }]) => !(optional || devOptional) || existsSync(join(root, folder)))
  .map(([folder]) => noticeOf(folder));

const text = [INTRODUCTION, ...new Set(notices)].join(`\n\n${"-".repeat(120)}\n\n`);
writeFileSync(join(root, "THIRD-PARTY-NOTICES.txt"), `${text}\n`);
