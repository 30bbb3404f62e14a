// Bundles the command, and what its threads and processes run. Loading a few files starts several times sooner than
// loading the sources.

import { isAscii } from "node:buffer";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const outdir = join(root, "packages/cli/dist");
// What the published package lists as a dependency is installed beside it, and stays out of the bundle.
const { dependencies, version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

/** A digest of the sources and libraries that decide a job's result. It is a part of every cache key. */
function compilerBuild() {
  const hash = createHash("sha256").update(readFileSync(join(root, "package-lock.json")));
  for (const name of readdirSync(join(root, "packages")).sort()) {
    if (name.startsWith(".") || ["api", "cli", "store", "triage", "web"].includes(name)) continue;
    const sources = join(root, "packages", name, "src");
    for (const file of readdirSync(sources, { recursive: true }).sort()) {
      if (file.endsWith(".ts")) hash.update(`${name}/${file}\0`).update(readFileSync(join(sources, file)));
    }
  }
  return hash.digest("hex").slice(0, 12);
}

const common = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node20",
  external: Object.keys(dependencies),
  define: { PASSMILL_VERSION: JSON.stringify(version), PASSMILL_BUILD: JSON.stringify(compilerBuild()) },
  logLevel: "warning",
};

const asModules = {
  ...common,
  format: "esm",
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
};

const asCommonJs = {
  ...common,
  outdir,
  outExtension: { ".js": ".cjs" },
  format: "cjs",
  define: { ...common.define, "import.meta.url": "__filename", "import.meta.dirname": "__dirname" },
};

/** As `loadCached` takes them. */
const asScripts = {
  ...asCommonJs,
  minifyWhitespace: true,
  legalComments: "none",
  banner: { js: "(function (module, require, __filename, __dirname) {" },
  footer: { js: "})" },
};

/** The bundle of `passmill compile` never runs the others. */
const withoutOtherCommands = {
  name: "without-other-commands",
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/commands\// }, ({ path }) =>
      path.endsWith("/compile.ts") ? undefined : { external: true },
    );
  },
};

rmSync(outdir, { recursive: true, force: true });
await Promise.all([
  build({
    ...asModules,
    entryPoints: {
      program: "packages/cli/src/program.ts",
      "cached-script": "packages/worker/src/cached-script.ts",
      isolated: "packages/worker/src/isolated.ts",
      "worker-process": "packages/cli/src/farm/worker-process.ts",
    },
    outdir,
    splitting: true,
  }),
  // On its own, since sharing code would split the command into more files.
  build({ ...asModules, entryPoints: { library: "packages/cli/src/library/index.ts" }, outdir }),
  build({
    ...asCommonJs,
    entryPoints: { main: "packages/cli/src/main.ts", thread: "packages/worker/src/thread-entry.ts" },
  }),
  build({ ...asScripts, entryPoints: { compile: "packages/cli/src/program.ts" }, plugins: [withoutOtherCommands] }),
  build({
    ...asScripts,
    entryPoints: {
      compiler: "packages/worker/src/thread.ts",
      opt: "packages/cli/src/commands/opt.ts",
      "in-process": "packages/cli/src/library/in-process.ts",
    },
  }),
  build({
    absWorkingDir: root,
    entryPoints: ["index.html", "icon.svg", "app.tsx"].map((name) => `packages/web/src/${name}`),
    outdir: join(outdir, "web"),
    bundle: true,
    minify: true,
    target: "es2023",
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
    logLevel: "warning",
  }),
]);

for (const name of readdirSync(outdir).filter((it) => it.endsWith(".cjs"))) {
  if (!isAscii(readFileSync(join(outdir, name))))
    throw new Error(`${name} is not in ASCII: escape its regular expressions`);
}

// V8 caches the bytecode of the functions that have run, so run the compiler on each kind of input first.
const { loadCached } = await import(pathToFileURL(join(outdir, "cached-script.js")));
const [compiler, opt, compile] = ["compiler.cjs", "opt.cjs", "compile.cjs"].map((name) =>
  loadCached(join(outdir, name)),
);
const scratch = join(outdir, "scratch.mlir");
const examples = readdirSync(join(root, "examples")).map((name) => `examples/${name}`);
for (const model of [...examples.filter((name) => name.endsWith(".mlir")), "packages/importer/test/models/counter"]) {
  const task = { path: join(root, model), label: model, options: { target: "stablehlo", record: true } };
  if (existsSync(task.path)) await compiler.exports.compileTask({ task });
  if (model.endsWith(".mlir")) opt.exports.opt([task.path, "--canonicalize", "-o", scratch]);
}
rmSync(scratch, { force: true });
// With no -o the command stops before it starts threads, which would change V8's flags.
const { error } = console;
console.error = () => {};
await compile.exports.run(["compile", "examples"]);
console.error = error;
for (const script of [compiler, opt, compile]) script.saveCache();
