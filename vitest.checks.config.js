import { defineConfig } from "vitest/config";

// Measurements of a whole farm, which take minutes and gigabytes. Each prints its figures.
export default defineConfig({
  test: {
    include: ["packages/cli/test/checks/*.check.js"],
    testTimeout: 1_800_000,
    hookTimeout: 120_000,
    fileParallelism: false,
    disableConsoleIntercept: true,
  },
});
