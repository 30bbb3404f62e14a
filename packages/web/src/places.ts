/** The URL of each view. A view's filters and switches are in its query. */

import { useSearchParams } from "react-router";

type Query = Readonly<Record<string, string | undefined>>;

function merged(query: Query, base?: URLSearchParams): URLSearchParams {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(query)) {
    if (value === undefined) params.delete(name);
    else params.set(name, value);
  }
  return params;
}

function place(parts: readonly (string | number)[], query: Query = {}): string {
  const search = merged(query).toString();
  return `/${parts.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

export const places = {
  batch: (id: string) => place(["batches", id]),
  models: (id: string, query?: Query) => place(["batches", id, "models"], query),
  comparison: (before: string | undefined, after: string) => place(["compare"], { before, after }),
  jobs: (query?: Query) => place(["jobs"], query),
  job: (id: string) => place(["jobs", id]),
  passes: (id: string) => place(["jobs", id, "passes"]),
  pass: (id: string, index: number, query?: Query) => place(["jobs", id, "passes", index], query),
  difference: (before: string, after: string) => place(["compare", before, after]),
};

/** The view's query, and what changes some of it. A change adds nothing to the history, so Back leaves the page. */
export function useViewQuery(): [Query, (changes: Query) => void] {
  const [params, setParams] = useSearchParams();
  return [
    Object.fromEntries(params),
    (changes) => setParams(merged(changes, params), { replace: true, preventScrollReset: true }),
  ];
}
