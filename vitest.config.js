import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["packages/*/test/**/*.test.{js,ts}"], exclude: ["packages/*/test/s3/**"], testTimeout: 60_000 },
});
