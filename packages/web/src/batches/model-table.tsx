import { type ModelResult, OUTCOMES, type Report, STAGES } from "@passmill/triage/answers";
import { outputSize } from "@passmill/triage/condensed";
import { bytes, duration } from "@passmill/triage/words";
import { SearchX, X } from "lucide-react";
import { useMemo } from "react";
import { places, useViewQuery } from "../places.ts";
import { SearchBox, Segmented } from "../ui/controls.tsx";
import { capitalized, ModelLink, Status } from "../ui/marks.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";

function amount(
  title: string,
  of: (model: ModelResult) => number | undefined,
  spell: (amount: number) => string,
): Column<ModelResult> {
  const cell = (model: ModelResult): string | undefined => {
    const value = of(model);
    return value === undefined ? undefined : spell(value);
  };
  return { title, width: 96, isNumeric: true, isExtra: true, sortBy: of, cell };
}

const count = (ops: number): string => ops.toLocaleString();

const COLUMNS: readonly Column<ModelResult>[] = [
  {
    title: "Model",
    sortBy: ({ name }) => name,
    cell: ({ job, name }) => <ModelLink to={places.job(job)} name={name} />,
  },
  {
    title: "Outcome",
    width: 116,
    sortBy: ({ outcome }) => outcome,
    cell: ({ outcome }) => <Status status={outcome} />,
  },
  {
    title: "Blockers",
    isMinor: true,
    sortBy: ({ blockers }) => blockers[0],
    cell: ({ blockers, message }) => <code title={message}>{blockers.join(", ")}</code>,
  },
  amount("Ops in", ({ opsBefore }) => opsBefore || undefined, count),
  amount("Ops out", ({ outcome, opsAfter }) => (outcome === "compiled" ? opsAfter : undefined), count),
  amount("Output", outputSize, bytes),
  {
    title: "Time",
    width: 88,
    isNumeric: true,
    sortBy: ({ cached, milliseconds }) => (cached ? undefined : milliseconds),
    cell: ({ cached, milliseconds }) =>
      cached ? <span className="muted">cached</span> : milliseconds !== undefined && duration(milliseconds),
  },
];

export function ModelTable({ report }: { report: Report }) {
  const [{ q, outcome, stage, cause, blocker }, setQuery] = useViewQuery();
  const rows = useMemo(() => {
    const words = q?.toLowerCase().split(/\s+/) ?? [];
    const ofCause = new Set(report.causes.find(({ code }) => code === cause)?.blockers);
    return report.models.filter(
      (model) =>
        (!outcome || model.outcome === outcome) &&
        (!stage || model.stage === stage) &&
        (!blocker || model.blockers.includes(blocker)) &&
        (!cause || model.blockers.some((key) => ofCause.has(key))) &&
        words.every((word) =>
          `${model.name} ${model.blockers.join(" ")} ${model.message ?? ""}`.toLowerCase().includes(word),
        ),
    );
  }, [report, q, outcome, stage, cause, blocker]);
  const choices = OUTCOMES.filter((it) => report.counts[it] || it === outcome).map((value) => ({
    value,
    title: capitalized(value),
    count: report.counts[value],
  }));
  const filters = [
    ["stage", stage && `not ${STAGES.find((_, i) => STAGES[i - 1] === stage)}`],
    ["cause", cause],
    ["blocker", blocker],
  ] as const;
  return (
    <div className="card flush">
      <div className="toolbar">
        <SearchBox label="Search names and errors" value={q} onChange={(q) => setQuery({ q })} />
        <Segmented<string | undefined>
          label="Outcome"
          choices={[{ value: undefined, title: "All" }, ...choices]}
          value={outcome}
          onChange={(outcome) => setQuery({ outcome })}
        />
        {filters.map(
          ([name, text]) =>
            text && (
              <button
                key={name}
                type="button"
                className="button"
                title="Remove this filter"
                onClick={() => setQuery({ [name]: undefined })}
              >
                <code className="clip">{text}</code> <X size={14} />
              </button>
            ),
        )}
        <span className="spacer" />
        <output className="muted">
          {rows.length < report.models.length && `${count(rows.length)} of ${count(report.models.length)}`}
        </output>
      </div>
      {rows.length ? (
        <Table label="Models" columns={COLUMNS} rows={rows} keyOf={({ job }) => job} />
      ) : (
        <Empty icon={SearchX} title="No model matches" />
      )}
    </div>
  );
}
