/** The commands of an operator, and their flags. */

import { type Command, Option } from "commander";
import {
  byteSize,
  integer,
  jobMemoryFlag,
  jobTimeoutFlag,
  jsonFlag,
  keepFlag,
  leaseFlag,
  pluginFlag,
  redisFlag,
  storeFlag,
  threadsFlag,
} from "./flags.ts";

export function addServiceCommands(program: Command): void {
  program
    .command("serve")
    .description("run a farm: the REST API, the dashboard, a worker and Redis")
    .option("--port <port>", "the port, or 0 for any free one", integer(0, 65535), 7878)
    .option("--host <address>", "where to listen; any but loopback needs PASSMILL_TOKEN", "127.0.0.1")
    .option("--rate-limit <n>", "requests a minute, for each token or address", integer(1, 1e9), 120_000)
    .addOption(storeFlag())
    .addOption(redisFlag("use this Redis in place of a private one"))
    .addOption(keepFlag("remove jobs that are older than this, every hour (default: keep them all)"))
    .option("--no-worker", "leave the compiling to `passmill worker` processes")
    .addOption(threadsFlag())
    .addOption(jobTimeoutFlag("30m"))
    .addOption(jobMemoryFlag())
    .addOption(pluginFlag())
    .addOption(leaseFlag())
    .addOption(
      new Option("--max-upload <size>", "the largest model to accept")
        .argParser(byteSize)
        .default(byteSize("16G"), "16G"),
    )
    .addOption(jsonFlag("log JSON lines"))
    .action(async (flags) => (await import("./commands/serve.ts")).serve(flags));

  program
    .command("view")
    .description("show a store's runs in the dashboard, with no farm")
    .option("--port <port>", "the port, or 0 for any free one", integer(0, 65535), 7879)
    .addOption(storeFlag())
    .addOption(jsonFlag("log JSON lines"))
    .action(async (flags) => (await import("./commands/view.ts")).view(flags));

  program
    .command("worker")
    .description("compile a farm's jobs")
    .addOption(redisFlag("the farm's Redis").makeOptionMandatory())
    .addOption(storeFlag())
    .addOption(threadsFlag())
    .addOption(jobTimeoutFlag("30m"))
    .addOption(jobMemoryFlag())
    .addOption(pluginFlag())
    .addOption(leaseFlag())
    .option("--heartbeat <file>", "a file to write each second that Redis answers, for a health check")
    .addOption(jsonFlag("log JSON lines"))
    .action(async (flags) => (await import("./commands/worker.ts")).worker(flags));

  program
    .command("gc")
    .description("remove old jobs from a store, and the blobs that only they need")
    .addOption(storeFlag())
    .addOption(keepFlag("keep jobs that finished within this time", "30d"))
    .option("--dry-run", "only say what would be removed")
    .addOption(jsonFlag("print JSON"))
    .action(async (flags) => (await import("./commands/gc.ts")).gc(flags));
}
