import { opChanges } from "@passmill/triage/condensed";
import { counted, duration } from "@passmill/triage/words";
import type { PassStats } from "@passmill/worker";
import { useEffect, useRef } from "react";
import { Link } from "react-router";
import { Bar } from "../ui/layout.tsx";

interface PassListProps {
  readonly passes: readonly PassStats[];
  readonly selected: number;
  readonly slowest: number;
  readonly placeOf: (index: number) => string;
}

export function PassList({ passes, selected, slowest, placeOf }: PassListProps) {
  const list = useRef<HTMLElement>(null);
  useEffect(() => {
    const link = list.current?.querySelector<HTMLElement>(`[data-pass="${selected}"]`);
    link?.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (list.current?.contains(document.activeElement)) link?.focus();
  }, [selected]);
  return (
    <nav ref={list} className="pass-list" aria-label="Passes">
      {passes.map(({ index, name, text, milliseconds, changed, failed, functions }) => {
        const ops = opChanges(functions).reduce((sum, [, change]) => sum + change, 0);
        const mark = failed ? "failed" : changed ? "changed" : "unchanged";
        return (
          <Link
            key={index}
            to={placeOf(index)}
            replace
            title={text}
            className={mark}
            data-pass={index}
            aria-current={index === selected}
            // The arrow keys move within the list, so Tab passes it in one step.
            tabIndex={index === selected ? 0 : -1}
          >
            <span className="index">{index}</span>
            <span className="mark" role="img" aria-label={mark} />
            <span className="name clip">{name}</span>
            <span className="time">{duration(milliseconds)}</span>
            <span className="delta">{ops !== 0 && `${ops > 0 ? "+" : "−"}${counted(Math.abs(ops), "op")}`}</span>
            <Bar share={milliseconds / slowest} />
          </Link>
        );
      })}
    </nav>
  );
}
