/** What stands in for content that is missing, on its way, or refused. */

import { ConnectionError, ProblemError } from "@passmill/api/client";
import { CircleAlert, LoaderCircle, type LucideIcon, Unplug } from "lucide-react";
import type { ReactNode } from "react";

export function Empty(props: { icon: LucideIcon; title: string; role?: "alert"; children?: ReactNode }) {
  return (
    <div className="empty" role={props.role}>
      <props.icon size={28} strokeWidth={1.5} />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

interface Question<Data> {
  readonly data: Data | undefined;
  readonly error: Error | null;
  readonly refetch: () => unknown;
}

/** The last answer stays on the page while the server is away, under a warning. */
export function Answer<Data>({ query, children }: { query: Question<Data>; children: (data: Data) => ReactNode }) {
  const { data, error } = query;
  if (data !== undefined) {
    return (
      <>
        {error && <Warning>This may be out of date: {error.message}</Warning>}
        {children(data)}
      </>
    );
  }
  if (!error) {
    return (
      <div className="empty loading" role="status">
        <LoaderCircle className="spin" size={22} /> Loading…
      </div>
    );
  }
  const title = error instanceof ProblemError ? error.problem.title : "The server does not answer";
  return (
    <Empty icon={error instanceof ConnectionError ? Unplug : CircleAlert} title={title} role="alert">
      <p className="sentence">{error.message}</p>
      {!(error instanceof ProblemError && error.problem.status === 404) && (
        <button type="button" className="button" onClick={() => query.refetch()}>
          Try again
        </button>
      )}
    </Empty>
  );
}

export function Warning({ children }: { children: ReactNode }) {
  return (
    <p className="warning" role="alert">
      <CircleAlert size={16} />
      <span className="sentence">{children}</span>
    </p>
  );
}
