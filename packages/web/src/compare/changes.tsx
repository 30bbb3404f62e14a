/** A comparison, as the server computed it. */

import {
  CHANGE_KINDS,
  type ChangeKind,
  type Comparison,
  type ModelChange,
  type ModelResult,
} from "@passmill/triage/answers";
import { counted, duration } from "@passmill/triage/words";
import { Equal, SearchX } from "lucide-react";
import { useMemo } from "react";
import { places, useViewQuery } from "../places.ts";
import { SearchBox, Segmented } from "../ui/controls.tsx";
import { Stat, Stats } from "../ui/layout.tsx";
import { ModelLink, Transition } from "../ui/marks.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";

const KINDS: Record<ChangeKind, readonly [title: string, tone: string]> = {
  broke: ["Broke", "bad"],
  undecided: ["Undecided", "warn"],
  fixed: ["Fixed", "good"],
  blockers: ["Other blockers", "warn"],
  output: ["Output changed", "accent"],
  added: ["Added", "muted"],
  removed: ["Removed", "muted"],
  slower: ["Slower", "warn"],
  faster: ["Faster", "good"],
};

function placeOf({ before, after }: ModelChange): string {
  return before && after ? places.difference(before.job, after.job) : places.job((before ?? after)?.job ?? "");
}

function measure(
  title: string,
  width: number,
  field: "opsAfter" | "milliseconds",
  spell: (amount: number) => string,
): Column<ModelChange> {
  const of = (model?: ModelResult): number | undefined => (model?.outcome === "compiled" ? model[field] : undefined);
  const amounts = ({ before, after }: ModelChange): number[] =>
    [of(before), of(after)].flatMap((amount) => amount ?? []);
  return {
    title,
    width,
    isNumeric: true,
    isExtra: true,
    sortBy: (change) => (amounts(change).length === 2 ? amounts(change)[1] - amounts(change)[0] : undefined),
    cell: (change) => {
      const texts = [change.before, change.after].flatMap((model) => {
        const amount = of(model);
        return model ? (amount === undefined ? "none" : spell(amount)) : [];
      });
      return amounts(change).length > 0 && <Transition before={texts[0]} after={texts[texts.length - 1]} />;
    },
  };
}

const COLUMNS: readonly Column<ModelChange>[] = [
  {
    title: "Model",
    sortBy: ({ name }) => name,
    cell: (change) => <ModelLink to={placeOf(change)} name={change.name} />,
  },
  {
    title: "Change",
    width: 148,
    sortBy: ({ kind }) => CHANGE_KINDS.indexOf(kind),
    cell: ({ kind }) => <span className={`status pill tone-${KINDS[kind][1]}`}>{KINDS[kind][0]}</span>,
  },
  {
    title: "Blockers",
    isMinor: true,
    cell: ({ kind, before, after }) => {
      const model = kind === "fixed" ? before : after;
      return (
        <code title={model?.message}>
          {kind === "fixed" ? <s className="muted">{model?.blockers.join(", ")}</s> : model?.blockers.join(", ")}
        </code>
      );
    },
  },
  { title: "Differs in", width: 130, isMinor: true, cell: ({ differing }) => differing.join(", ") },
  measure("Ops", 140, "opsAfter", (ops) => ops.toLocaleString()),
  measure("Time", 160, "milliseconds", duration),
];

export function Changes({ comparison: { counts, ops, milliseconds, changes } }: { comparison: Comparison }) {
  const [{ kind, q }, setQuery] = useViewQuery();
  const rows = useMemo(
    () =>
      changes.filter(
        (change) => (!kind || change.kind === kind) && change.name.toLowerCase().includes(q?.toLowerCase() ?? ""),
      ),
    [changes, kind, q],
  );
  const choices = CHANGE_KINDS.filter((it) => counts[it]).map((value) => ({
    value,
    title: KINDS[value][0],
    count: counts[value],
  }));
  const inBoth = "of the models that compiled in both";
  return (
    <>
      <Stats>
        <Stat
          title="Broke"
          value={counts.broke}
          tone={counts.broke ? "bad" : undefined}
          note="compiled before, and fail now"
        />
        <Stat
          title="Fixed"
          value={counts.fixed}
          tone={counts.fixed ? "good" : undefined}
          note="failed before, and compile now"
        />
        <Stat
          title="Ops"
          value={<Transition before={ops.before.toLocaleString()} after={ops.after.toLocaleString()} />}
          note={inBoth}
        />
        <Stat
          title="Compile time"
          value={<Transition before={duration(milliseconds.before)} after={duration(milliseconds.after)} />}
          note={inBoth}
        />
      </Stats>
      <div className="card flush">
        {changes.length === 0 ? (
          <Empty icon={Equal} title="Nothing changed">
            <p>Every model has the same outcome and the same output in both batches.</p>
          </Empty>
        ) : (
          <>
            <div className="toolbar">
              <SearchBox label="Search names" value={q} onChange={(q) => setQuery({ q })} />
              <Segmented<string | undefined>
                label="Change"
                choices={[{ value: undefined, title: "All" }, ...choices]}
                value={kind}
                onChange={(kind) => setQuery({ kind })}
              />
              <span className="spacer" />
              <span className="muted">{counted(counts.unchanged, "model")} unchanged</span>
            </div>
            {rows.length ? (
              <Table label="Changes" columns={COLUMNS} rows={rows} keyOf={placeOf} />
            ) : (
              <Empty icon={SearchX} title="No model matches" />
            )}
          </>
        )}
      </div>
    </>
  );
}
