/** A batch and its report, kept current while it runs. */

import type { BatchSummary } from "@passmill/store";
import { isFinished } from "@passmill/store/job-record";
import { focusManager, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useSyncExternalStore } from "react";
import { FINAL } from "../queries.ts";
import { useSession } from "../session.ts";

const RECONNECT_MS = 2000;

export const isOpen = ({ status }: BatchSummary): boolean => !isFinished(status);

export function useLiveBatch(id: string) {
  const { client, server } = useSession();
  const queries = useQueryClient();
  const query = useQuery<BatchSummary>({ queryKey: ["batch", id], queryFn: () => client.batch(id) });
  // A browser opens six connections to a server, so tabs in the background give theirs up.
  const isVisible = useSyncExternalStore(focusManager.subscribe, () => focusManager.isFocused());
  const follows = server.hasQueue && isVisible && query.data !== undefined && isOpen(query.data);

  useEffect(() => {
    if (!follows) return;
    const stop = new AbortController();
    const queryKey = ["batch", id];
    const follow = async (): Promise<void> => {
      try {
        for await (const { data } of client.events(id, stop.signal, { jobs: false }))
          queries.setQueryData(queryKey, data);
      } catch {
        if (stop.signal.aborted) return;
        // The plain question shows on the page what went wrong.
        await queries.invalidateQueries({ queryKey });
        setTimeout(follow, RECONNECT_MS);
      }
    };
    void follow();
    return () => stop.abort();
  }, [follows, id, client, queries]);
  return query;
}

export function useReport(batch: BatchSummary) {
  const { client } = useSession();
  const { id, counts } = batch;
  return useQuery({
    ...FINAL,
    queryKey: ["report", id, isOpen(batch)],
    queryFn: () => client.report(id),
    placeholderData: (previous) => previous,
    // A report holds every model, so that of a large batch is asked for less often.
    refetchInterval: isOpen(batch) && Math.max(1000, counts.total / 2),
  });
}
