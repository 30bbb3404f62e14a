/** The HTTP server of `serve` and `view`. */

import { join } from "node:path";
import { type AccessSettings, requireSafe, type Server, type ServerSettings, startServer } from "@passmill/api";
import { CommandError } from "../command-error.ts";
import { COMPILER } from "../version.ts";

/** Tokens have no flag, since any user of a machine can see its processes' arguments. */
const tokensIn = (list = ""): string[] => list.split(/[,\s]+/).filter(Boolean);

export function accessOf(host: string, requestsPerMinute: number): AccessSettings {
  const access = {
    host,
    writeTokens: tokensIn(process.env.PASSMILL_TOKEN),
    readTokens: tokensIn(process.env.PASSMILL_READ_TOKEN),
    requestsPerMinute,
  };
  requireSafe(access);
  return access;
}

export function listen(settings: Omit<ServerSettings, "version" | "dashboard">): Promise<Server> {
  // This file runs as a part of the bundle, beside which the dashboard is built.
  const dashboard = join(import.meta.dirname, "web");
  return startServer({ ...settings, version: COMPILER, dashboard }).catch((error) => {
    if (error.code !== "EADDRINUSE") throw error;
    throw new CommandError(`port ${settings.port} is in use: give --port another`);
  });
}
