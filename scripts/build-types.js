// Writes the package's declarations. tsc describes each source file, and Rolldown joins what the two entry points
// reach, so that they name no workspace package and no library that is only in the bundle.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "rolldown";
import { dts } from "rolldown-plugin-dts";

const root = join(import.meta.dirname, "..");
const ENTRIES = { library: "packages/cli/src/library/index.ts", plugin: "packages/passes/src/plugin-api.ts" };

/** The source of each workspace's entry points. tsc emits nothing for a file that it finds through node_modules. */
const sources = new Map(
  readdirSync(join(root, "packages"))
    .filter((folder) => !folder.startsWith("."))
    .flatMap((folder) => {
      const { name, exports = {} } = JSON.parse(readFileSync(join(root, "packages", folder, "package.json"), "utf8"));
      return Object.entries(exports).map(([path, file]) => [name + path.slice(1), join("packages", folder, file)]);
    }),
);

function emitDeclarations(folder) {
  const paths = Object.fromEntries([...sources].map(([name, file]) => [name, [join(root, file)]]));
  const emit = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true };
  const project = {
    extends: join(root, "tsconfig.json"),
    compilerOptions: { ...emit, paths, rootDir: root, outDir: "." },
    include: [],
    files: Object.values(ENTRIES).map((entry) => join(root, entry)),
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(project));
  execFileSync(process.execPath, [join(root, "node_modules/typescript/bin/tsc"), "-p", folder], { stdio: "inherit" });
}

async function joinDeclarations(folder) {
  const declarationOf = (base, source) => join(base, source).replace(/\.ts$/, ".d.ts");
  const handler = (name, importer) => {
    if (sources.has(name)) return declarationOf(folder, sources.get(name));
    if (name.startsWith(".")) return declarationOf(dirname(importer), name);
    return importer && { id: name, external: true, moduleSideEffects: false };
  };
  await build({
    cwd: folder,
    input: Object.fromEntries(
      Object.entries(ENTRIES).map(([name, file]) => [`${name}.d`, declarationOf(folder, file)]),
    ),
    plugins: [
      { name: "workspaces", resolveId: { order: "pre", handler } },
      dts({ dtsInput: true, emitDtsOnly: true, tsconfig: false }),
    ],
    output: { dir: join(root, "packages/cli/types"), cleanDir: true, postBanner: '/// <reference types="node" />' },
  });
}

const scratch = mkdtempSync(join(root, "node_modules/.declarations-"));
try {
  emitDeclarations(scratch);
  await joinDeclarations(scratch);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
