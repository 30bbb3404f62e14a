import { type ReactNode, useEffect, useId } from "react";

export function PageHeader(props: {
  title: string;
  trail?: ReactNode;
  badge?: ReactNode;
  about?: ReactNode;
  tabs?: ReactNode;
  children?: ReactNode;
}) {
  useEffect(() => {
    document.title = `${props.title} · Passmill`;
  }, [props.title]);
  return (
    <header className="page-header">
      <div className="heading">
        <div className="inline">
          {props.trail && <span className="trail wide-only">{props.trail}</span>}
          <h1 className="clip" title={props.title}>
            {props.title}
          </h1>
          {props.badge}
        </div>
        {props.about && <div className="about">{props.about}</div>}
      </div>
      {props.tabs}
      <div className="actions">{props.children}</div>
    </header>
  );
}

export function Card({ title, hint, children }: { title: string; hint?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {hint && <span className="muted">{hint}</span>}
      </header>
      {children}
    </section>
  );
}

export function Stats({ children }: { children: ReactNode }) {
  return <dl className="stats">{children}</dl>;
}

export function Stat({
  title,
  value,
  note,
  tone,
}: {
  title: string;
  value: ReactNode;
  note?: ReactNode;
  tone?: string;
}) {
  return (
    <div className="card stat">
      <dt>{title}</dt>
      <dd className={`value ${tone ? `tone-${tone}` : ""}`}>
        {typeof value === "number" ? value.toLocaleString() : value}
      </dd>
      <dd className="muted">{note}</dd>
    </div>
  );
}

/** `share` is from 0 to 1. The number that it stands for is always beside it. */
export function Bar({ share, tone = "accent" }: { share: number; tone?: string }) {
  return (
    <span className="bar" aria-hidden>
      {share > 0.002 && <span className={`tone-${tone}`} style={{ width: `${100 * share}%` }} />}
    </span>
  );
}
