/**
 * A server without tokens trusts its own machine, but a web page open on that machine can reach loopback too: by a
 * cross-site request, which bears the page's Origin, or by pointing its own name at 127.0.0.1, which shows in Host.
 */

import type { IncomingHttpHeaders } from "node:http";
import { refuse } from "./problem.ts";

export const LOOPBACK = "127.0.0.1";

export function requireLocal({ host = "", origin }: IncomingHttpHeaders): void {
  if (!/^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i.test(host)) {
    refuse("foreign-request", `this server answers only as localhost, 127.0.0.1 or [::1], not as '${host}'`);
  }
  if (origin !== undefined && origin.toLowerCase() !== `http://${host.toLowerCase()}`) {
    refuse("foreign-request", `this server does not answer pages from ${origin}`);
  }
}
