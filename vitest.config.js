import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["packages/*/test/**/*.test.{js,ts}"], testTimeout: 60_000 } });
