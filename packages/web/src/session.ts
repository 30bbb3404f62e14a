import type { PassmillClient, ServerFacts } from "@passmill/api/client";
import { createContext, use } from "react";

export interface Session {
  readonly client: PassmillClient;
  readonly server: ServerFacts;
  /** Absent if no token is in use. */
  readonly signOut?: () => void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error("a page is outside the SessionGate");
  return session;
}
