/** Small things that stand in a line of text or a table's cell. */

import type { Fault } from "@passmill/ir/diagnostics";
import type { JobStatus } from "@passmill/store";
import type { Outcome } from "@passmill/triage/answers";

import { Ban, CircleAlert, CircleCheck, CircleDashed, CircleX, LoaderCircle, type LucideIcon } from "lucide-react";
import { Link } from "react-router";

const LOOKS: Record<JobStatus | Outcome, readonly [LucideIcon, tone: string]> = {
  queued: [CircleDashed, "muted"],
  pending: [CircleDashed, "muted"],
  running: [LoaderCircle, "accent"],
  succeeded: [CircleCheck, "good"],
  compiled: [CircleCheck, "good"],
  failed: [CircleX, "bad"],
  fault: [CircleAlert, "warn"],
  cancelled: [Ban, "muted"],
};

export const capitalized = (word: string): string => word[0].toUpperCase() + word.slice(1);

export function Status({ status, isPill }: { status: JobStatus | Outcome; isPill?: boolean }) {
  const [Icon, tone] = LOOKS[status];
  return (
    <span className={`status tone-${tone} ${isPill ? "pill" : ""}`}>
      <Icon size={14} className={status === "running" ? "spin" : undefined} />
      {capitalized(status)}
    </span>
  );
}

const FAULTS: Record<Fault, string> = { input: "Bad input", unsupported: "Not supported", internal: "Internal" };

export function FaultTag({ fault }: { fault: Fault }) {
  return <span className="tag">{FAULTS[fault]}</span>;
}

const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export const dateText = (time: string): string => DATE.format(new Date(time));

export function When({ time }: { time: string }) {
  return (
    <time dateTime={time} title={time}>
      {dateText(time)}
    </time>
  );
}

export function Transition({ before, after }: { before: string; after: string }) {
  return (
    <>
      {before !== after && (
        <span className="muted">
          <span className="unbroken">{before} →</span>{" "}
        </span>
      )}
      <span className="unbroken">{after}</span>
    </>
  );
}

export function Labels({ labels }: { labels: Readonly<Record<string, string>> }) {
  return Object.entries(labels).map(([name, value]) => (
    <span key={name} className="tag clip" title={`${name}=${value}`}>
      <span className="muted">{name}</span> {value}
    </span>
  ));
}

export function ModelLink({ to, name, onClick }: { to: string; name: string; onClick?: () => void }) {
  return (
    <Link to={to} className="model" title={name} onClick={onClick}>
      <bdi>{name}</bdi>
    </Link>
  );
}

/** A diagnostic's text. What it has in backquotes is code, and so are flags, with all that follows them after a colon. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/(`[^`]+`|(?<=: )--[a-z].*|(?<= )--[a-z-]+)/);
  return [...parts.entries()].map(([place, part]) =>
    place % 2 ? <code key={place}>{part.replace(/^`(.*)`$/s, "$1")}</code> : part,
  );
}
