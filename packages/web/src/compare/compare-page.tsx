import type { BatchSummary } from "@passmill/store";
import { counted } from "@passmill/triage/words";
import { useQuery } from "@tanstack/react-query";
import { ArrowLeftRight, GitCompareArrows } from "lucide-react";
import { Navigate } from "react-router";
import { isOpen } from "../batches/live-batch.ts";
import { places, useViewQuery } from "../places.ts";
import { useBatches } from "../queries.ts";
import { useSession } from "../session.ts";
import { IconButton } from "../ui/controls.tsx";
import { PageHeader } from "../ui/layout.tsx";
import { dateText } from "../ui/marks.tsx";
import { Answer, Empty, Warning } from "../ui/states.tsx";
import { Changes } from "./changes.tsx";

const REFRESH_MS = 5000;

export function ComparePage() {
  const [{ before, after }] = useViewQuery();
  return (
    <div className="page">
      <PageHeader title="Compare" about="What broke, was fixed or changed between two batches" />
      {before && after ? <Pair before={before} after={after} /> : <LatestPair after={after} />}
    </div>
  );
}

/** Goes to a URL that names both batches, so that a link to it means the same after the next one. */
function LatestPair({ after }: { after?: string }) {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ["pair", after],
    gcTime: 0,
    async queryFn(): Promise<string[]> {
      const idsOf = async (cursor?: string) => (await client.batches({ limit: 2, cursor })).batches.map(({ id }) => id);
      const pair = after ? [after, ...(await idsOf(after))] : [];
      // The oldest batch has none before it, and is compared with the newest.
      return pair.length > 1 ? pair : [...new Set([...(await idsOf()).slice(0, after ? 1 : 2), ...pair])];
    },
  });
  const none = (
    <Empty icon={GitCompareArrows} title="There is nothing to compare yet">
      <p>It takes two batches, such as one zoo before and after a change.</p>
    </Empty>
  );
  return (
    <Answer query={query}>
      {([newer, older]) => (older ? <Navigate to={places.comparison(older, newer)} replace /> : none)}
    </Answer>
  );
}

function Pair({ before, after }: { before: string; after: string }) {
  const { client } = useSession();
  const [, setQuery] = useViewQuery();
  const { data: batches = [] } = useBatches();
  const isLive = batches.some((batch) => [before, after].includes(batch.id) && isOpen(batch));
  const query = useQuery({
    queryKey: ["comparison", before, after, isLive],
    queryFn: () => client.compareBatches(before, after),
    structuralSharing: false,
    refetchInterval: isLive && REFRESH_MS,
  });
  const choose = (before: string, after: string): void => setQuery({ before, after, kind: undefined });
  return (
    <>
      <div className="pair">
        <BatchPicker label="Before" batches={batches} value={before} onChange={(id) => choose(id, after)} />
        <IconButton icon={ArrowLeftRight} label="Swap the two" onClick={() => choose(after, before)} />
        <BatchPicker label="After" batches={batches} value={after} onChange={(id) => choose(before, id)} />
      </div>
      {isLive && <Warning>A batch is still running. Its unfinished models are undecided.</Warning>}
      <Answer query={query}>{(comparison) => <Changes comparison={comparison} />}</Answer>
    </>
  );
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
