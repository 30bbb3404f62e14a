/** Shows its children once the server has answered, and asks for a token if the server wants one. */

import { ConnectionError, PassmillClient, ProblemError } from "@passmill/api/client";
import { QueryCache, QueryClient, QueryClientProvider, useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo, useState } from "react";
import { SessionContext } from "../session.ts";
import { Answer } from "../ui/states.tsx";
import { Brand } from "./shell.tsx";

const TOKEN_KEY = "passmill.token";

const isUnauthorized = (error: unknown): boolean =>
  error instanceof ProblemError && error.problem.code === "unauthorized";

function newQueryClient(): QueryClient {
  const queries: QueryClient = new QueryClient({
    // A token may be withdrawn while a page is open.
    queryCache: new QueryCache({
      onError(error, { queryKey }) {
        if (isUnauthorized(error) && queryKey[0] !== "server") void queries.refetchQueries({ queryKey: ["server"] });
      },
    }),
    // The server may be on loopback, so whether the machine is online says nothing.
    defaultOptions: {
      queries: { networkMode: "always", retry: (count, error) => count < 1 && error instanceof ConnectionError },
      mutations: { networkMode: "always" },
    },
  });
  return queries;
}

/** Nothing that was fetched with one token is shown under another. */
function connectionWith(token: string | undefined, attempt = 0) {
  return { token, attempt, client: new PassmillClient(new URL(".", location.href), token), queries: newQueryClient() };
}

export function SessionGate({ children }: { children: ReactNode }) {
  const [connection, setConnection] = useState(() =>
    connectionWith(sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY) ?? undefined),
  );
  const setToken = (token?: string, isLasting = false): void => {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN_KEY);
    if (token) (isLasting ? localStorage : sessionStorage).setItem(TOKEN_KEY, token);
    setConnection(connectionWith(token, connection.attempt + 1));
  };
  return (
    <QueryClientProvider key={connection.attempt} client={connection.queries}>
      <Admission client={connection.client} hasToken={connection.token !== undefined} setToken={setToken}>
        {children}
      </Admission>
    </QueryClientProvider>
  );
}

interface TokenProps {
  readonly hasToken: boolean;
  readonly setToken: (token?: string, isLasting?: boolean) => void;
}

function Admission({
  client,
  hasToken,
  setToken,
  children,
}: TokenProps & { client: PassmillClient; children: ReactNode }) {
  const query = useQuery({ queryKey: ["server"], queryFn: () => client.server() });
  const server = query.data;
  const session = useMemo(
    () => server && { client, server, signOut: hasToken ? () => setToken() : undefined },
    [client, server, hasToken, setToken],
  );
  if (isUnauthorized(query.error)) return <TokenForm hasToken={hasToken} setToken={setToken} />;
  if (!session) return <Answer query={query}>{() => null}</Answer>;
  return <SessionContext value={session}>{children}</SessionContext>;
}

function TokenForm({ hasToken, setToken }: TokenProps) {
  return (
    <main className="gate">
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          setToken(`${form.get("token")}`.trim(), form.has("remember"));
        }}
      >
        <Brand />
        <h1>This server needs a token</h1>
        <p className="muted">
          Its operator set <code>PASSMILL_TOKEN</code>, or <code>PASSMILL_READ_TOKEN</code> for reading only.
        </p>
        <label className="field">
          Token
          <input
            ref={(input) => input?.focus()}
            name="token"
            type="password"
            autoComplete="current-password"
            pattern="\s*[!-~]+\s*"
            title="A token has no spaces or accents"
            required
          />
        </label>
        {hasToken && (
          <p role="alert" className="tone-bad">
            The server does not know that token.
          </p>
        )}
        <label className="check">
          <input name="remember" type="checkbox" /> Remember it in this browser
        </label>
        <button type="submit" className="button primary">
          Continue
        </button>
      </form>
    </main>
  );
}
