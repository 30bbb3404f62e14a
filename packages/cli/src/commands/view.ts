/** `passmill view`. */

import { openStore } from "@passmill/store";
import type { CompileStore } from "@passmill/worker";
import { CommandError } from "../command-error.ts";
import { accessOf, listen } from "../farm/listen.ts";
import { createLog } from "../farm/log.ts";
import { runService } from "../farm/service.ts";

const REQUESTS_PER_MINUTE = 120_000;

export async function view(flags: { port: number; store: string; json?: boolean }): Promise<void> {
  const access = accessOf("127.0.0.1", REQUESTS_PER_MINUTE);
  const store: CompileStore = openStore(flags.store);
  if (!(await store.exists())) {
    throw new CommandError(`there is no store at ${flags.store}: compile something first, or give --store`);
  }
  const log = createLog(flags.json);
  await runService(log, async (keep) => {
    const { url } = keep(await listen({ port: flags.port, access, store, maxUploadBytes: 0, log }));
    log.info({ url }, "listening");
  });
}
