import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["packages/web/test/**/*.browser.js"],
    testTimeout: 180_000,
    hookTimeout: 60_000,
    fileParallelism: false,
    expect: { poll: { timeout: 45_000 } },
  },
});
