/** What several pages ask the server, and how long each answer holds. */

import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useSession } from "./session.ts";

/** For what never changes once it exists. */
export const FINAL = { staleTime: Number.POSITIVE_INFINITY, structuralSharing: false } as const;

/** Polls a list only while it is one page long, since every page would be asked for again. */
export const PAGED = {
  initialPageParam: "",
  getNextPageParam: ({ next }: { next?: string }) => next,
  refetchInterval: ({ state }: { state: { data?: { pages: unknown[] } } }) => state.data?.pages.length === 1 && 2000,
};

export function useJob(id: string) {
  const { client } = useSession();
  return useQuery({
    queryKey: ["job", id],
    queryFn: () => client.job(id),
    staleTime: ({ state }) => (state.data?.finishedAt ? FINAL.staleTime : 0),
    refetchInterval: ({ state }) => state.data !== undefined && !state.data.finishedAt && 500,
  });
}

export function useBatches(label?: string) {
  const { client } = useSession();
  return useInfiniteQuery({
    ...PAGED,
    queryKey: ["batches", label],
    queryFn: ({ pageParam }) => client.batches({ label, cursor: pageParam || undefined }),
    select: ({ pages }) => pages.flatMap(({ batches }) => batches),
  });
}
