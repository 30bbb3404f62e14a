/** What the process of `compileIsolated` runs. Only its parent ends it. */

import type { IsolatedAnswer, IsolatedTask } from "./isolation.ts";
import { LimitExceeded } from "./job-limits.ts";
import { CompilePool } from "./pool.ts";

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
process.once("disconnect", () => process.exit());
process.once("message", async ({ task, limits, plugins }: IsolatedTask) => {
  const answer: IsolatedAnswer = await new CompilePool(1, { ...limits, plugins }).compile(task).then(
    (outcome) => ({ outcome }),
    (error) => ({ failure: error.message, limit: error instanceof LimitExceeded ? error.limit : undefined }),
  );
  process.send?.(answer);
});
