import type { BatchSummary } from "@passmill/store";
import { GitCompareArrows, Layers, SearchX } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { places, useViewQuery } from "../places.ts";
import { useBatches } from "../queries.ts";
import { useSession } from "../session.ts";
import { SearchBox } from "../ui/controls.tsx";
import { PageHeader } from "../ui/layout.tsx";
import { Labels, Status, When } from "../ui/marks.tsx";
import { Answer, Empty } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Progress } from "./progress.tsx";

const COLUMNS: readonly Column<BatchSummary>[] = [
  { title: "Status", width: 120, isMinor: true, cell: ({ status }) => <Status status={status} /> },
  {
    title: "Labels",
    isMinor: true,
    cell: ({ labels }) => (
      <span className="inline">
        <Labels labels={labels} />
      </span>
    ),
  },
  { title: "Progress", width: 130, cell: ({ counts }) => <Progress counts={counts} /> },
  {
    title: "Compiled",
    width: 140,
    isNumeric: true,
    isExtra: true,
    cell: ({ counts }) => (
      <>
        {counts.succeeded.toLocaleString()} <span className="muted">of {counts.total.toLocaleString()}</span>
      </>
    ),
  },
  {
    title: "Failed",
    width: 76,
    isNumeric: true,
    isExtra: true,
    cell: ({ counts }) => counts.failed > 0 && <span className="tone-bad">{counts.failed.toLocaleString()}</span>,
  },
  { title: "Created", width: 150, isMinor: true, cell: ({ createdAt }) => <When time={createdAt} /> },
];

export function BatchList() {
  const { server } = useSession();
  const navigate = useNavigate();
  const [{ label }, setQuery] = useViewQuery();
  // Until the equals sign is typed there is nothing to ask for.
  const filter = label && /^[^=]+=./.test(label) ? label : undefined;
  const query = useBatches(filter);
  const [chosen, setChosen] = useState<readonly BatchSummary[]>([]);
  const [older, newer] = chosen.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt));
  const first: Column<BatchSummary> = {
    title: "Batch",
    width: 215,
    cell: (batch) => {
      const others = chosen.filter(({ id }) => id !== batch.id);
      return (
        <span className="inline">
          <input
            type="checkbox"
            aria-label={`Choose ${batch.id} to compare`}
            checked={others.length < chosen.length}
            onChange={({ target }) => setChosen(target.checked ? [...others.slice(-1), batch] : others)}
          />
          <Link to={places.batch(batch.id)} className="id">
            {batch.id}
          </Link>
        </span>
      );
    },
  };
  const none = filter ? (
    <Empty icon={SearchX} title="No batch has that label" />
  ) : (
    <Empty icon={Layers} title="No batches yet">
      <p>Each run of this command is a batch:</p>
      <pre>passmill compile path/to/zoo -o out{server.hasQueue && ` --server ${location.origin}`}</pre>
      {server.maySubmit && <p>To try one model, drop it on this page.</p>}
    </Empty>
  );
  return (
    <div className="page">
      <PageHeader title="Batches" about="Each run over a zoo, newest first" />
      <div className="card flush">
        <div className="toolbar">
          <SearchBox label="A label, as in branch=main" value={label} onChange={(label) => setQuery({ label })} />
          <span className="spacer" />
          {!newer && <span className="muted wide-only">Choose two to compare</span>}
          <button
            type="button"
            className={`button ${newer ? "primary" : ""}`}
            disabled={!newer}
            onClick={() => navigate(places.comparison(older.id, newer.id))}
          >
            <GitCompareArrows size={14} /> Compare
          </button>
        </div>
        <Answer query={query}>
          {(batches) =>
            batches.length ? (
              <Table
                label="Batches"
                columns={[first, ...COLUMNS]}
                rows={batches}
                keyOf={({ id }) => id}
                pages={query}
              />
            ) : (
              none
            )
          }
        </Answer>
      </div>
    </div>
  );
}
