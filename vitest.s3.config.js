import { defineConfig } from "vitest/config";

// The tests that need SeaweedFS, which `npm test` does not ask of a machine.
export default defineConfig({
  test: { include: ["packages/*/test/s3/*.test.js"], testTimeout: 120_000, hookTimeout: 120_000 },
});
