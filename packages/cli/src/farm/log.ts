import pino, { type Logger } from "pino";
import { printable } from "../terminal/text.ts";

/** A log on stdout: JSON lines for a collector, or plain ones for a person. */
export function createLog(json = false): Logger {
  const settings = {
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    // Nothing else of an error: one from Redis carries its command, which may hold the password.
    serializers: { err: ({ message, stack }: Error) => ({ message, stack }) },
    formatters: { level: (level: string) => ({ level }) },
  };
  // This destination goes quiet, where process.stdout would throw, if its reader leaves.
  const stdout = pino.destination({ sync: true });
  // Each write wakes the reader, so the lines of jobs that finish together go out together.
  let unwritten = "";
  const flush = (): void => {
    stdout.write(unwritten);
    unwritten = "";
  };
  process.once("exit", flush);
  const write = (line: string): void => {
    if (!unwritten) process.nextTick(flush);
    unwritten += json ? line : plain(line);
  };
  return pino(settings, { write });
}

function plain(line: string): string {
  const { time, level, msg, err, req: _request, res: _response, ...fields } = JSON.parse(line);
  const details = Object.entries(fields).map(([name, value]) => ` ${name}=${value}`);
  const text = printable(`${time} ${level.padEnd(5)} ${msg}${details.join("")}${err ? `: ${err.message}` : ""}`);
  return `${text}\n${err && process.env.PASSMILL_DEBUG ? `${err.stack}\n` : ""}`;
}
