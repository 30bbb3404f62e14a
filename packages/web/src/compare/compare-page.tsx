import type { BatchSummary } from "@passmill/store";
import { counted } from "@passmill/triage/words";
import { useQuery } from "@tanstack/react-query";
import { ArrowLeftRight, GitCompareArrows } from "lucide-react";
import { Navigate } from "react-router";
import { places, useViewQuery } from "../places.ts";
import { useBatches } from "../queries.ts";
import { useSession } from "../session.ts";
import { IconButton } from "../ui/controls.tsx";
import { PageHeader } from "../ui/layout.tsx";
import { dateText } from "../ui/marks.tsx";
import { Answer, Empty } from "../ui/states.tsx";
import { Changes } from "./changes.tsx";

export function ComparePage() {
  return (
    <div className="page">
      <PageHeader title="Compare" about="What broke, was fixed or changed between two batches" />
      <Answer query={useBatches()}>{(batches) => <Pair batches={batches} />}</Answer>
    </div>
  );
}

function Pair({ batches }: { batches: readonly BatchSummary[] }) {
  const [query, setQuery] = useViewQuery();
  const after = query.after ?? batches.at(0)?.id;
  const place = batches.findIndex(({ id }) => id === after);
  const before = query.before ?? (batches.at(place + 1) ?? batches.find(({ id }) => id !== after))?.id;
  // The URL names both, so that a link to it means the same after the next batch.
  const isImplied = before && after && !(query.before && query.after);
  if (isImplied) return <Navigate to={places.comparison(before, after)} replace />;
  if (!before || !after) {
    return (
      <Empty icon={GitCompareArrows} title="There is nothing to compare yet">
        <p>It takes two batches, such as one zoo before and after a change.</p>
      </Empty>
    );
  }
  return (
    <>
      <div className="pair">
        <BatchPicker
          label="Before"
          batches={batches}
          value={before}
          onChange={(before) => setQuery({ before, kind: undefined })}
        />
        <IconButton
          icon={ArrowLeftRight}
          label="Swap the two"
          onClick={() => setQuery({ before: after, after: before, kind: undefined })}
        />
        <BatchPicker
          label="After"
          batches={batches}
          value={after}
          onChange={(after) => setQuery({ after, kind: undefined })}
        />
      </div>
      <Result before={before} after={after} />
    </>
  );
}

function Result({ before, after }: { before: string; after: string }) {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ["comparison", before, after],
    queryFn: () => client.compareBatches(before, after),
    structuralSharing: false,
  });
  return <Answer query={query}>{(comparison) => <Changes comparison={comparison} />}</Answer>;
}

function BatchPicker(props: {
  label: string;
  batches: readonly BatchSummary[];
  value: string;
  onChange: (id: string) => void;
}) {
  const { label, batches, value, onChange } = props;
  return (
    <label className="field">
      {label}
      <select value={value} onChange={({ target }) => onChange(target.value)}>
        {!batches.some(({ id }) => id === value) && <option>{value}</option>}
        {batches.map(({ id, createdAt, counts, labels }) => (
          <option key={id} value={id}>
            {[dateText(createdAt), ...Object.values(labels), counted(counts.total, "model"), id].join(" · ")}
          </option>
        ))}
      </select>
    </label>
  );
}
