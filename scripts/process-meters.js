// What a process has used, on Linux.

import { readFileSync } from "node:fs";

export function cpuMs(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
  return 10 * (Number(user) + Number(system));
}

/** `VmRSS` is its resident memory and `VmHWM` the peak of that. Undefined once the process has ended. */
export function mebibytes(pid, field = "VmRSS") {
  try {
    const [, kibibytes] = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"));
    return Math.round(kibibytes / 1024);
  } catch {
    return undefined;
  }
}
