import { PassmillClient } from "@passmill/api/client";
import { CommandError } from "../command-error.ts";

export function clientOf(url: string): PassmillClient {
  const token = process.env.PASSMILL_TOKEN?.trim();
  // Checked here because fetch's own messages would repeat the secret.
  const { username, password } = new URL(url);
  if (username || password) throw new CommandError("--server takes no user or password: set PASSMILL_TOKEN");
  if (token && /[^!-~]|,/.test(token)) throw new CommandError("PASSMILL_TOKEN must hold one token, with no spaces");
  return new PassmillClient(url, token);
}
