import { defineConfig } from "vitest/config";

// These fetch from the npm registry and take minutes, which `npm test` does not ask of a machine.
export default defineConfig({
  test: { include: ["packages/cli/test/install/*.install.js"], testTimeout: 600_000, hookTimeout: 600_000 },
});
