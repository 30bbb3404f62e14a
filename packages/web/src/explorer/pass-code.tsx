/** One pass's diff or IR. */

import { unitsOf } from "@passmill/triage/units";
import type { PassStats } from "@passmill/worker";
import { queryOptions, useQuery, useQueryClient } from "@tanstack/react-query";
import { Equal, UnfoldVertical } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useMemo } from "react";
import { CodePanel, DIFF_VIEWS, defaultView } from "../diff/code-panel.tsx";
import { diffRows, gapKey, textRows, withGapsFilled } from "../diff/rows.ts";
import { useViewQuery } from "../places.ts";
import { FINAL } from "../queries.ts";
import { useSession } from "../session.ts";
import { IconButton, Segmented } from "../ui/controls.tsx";
import { Answer, Empty, Warning } from "../ui/states.tsx";
import { functionTitle } from "./pass-filter.ts";

const VIEWS = [...DIFF_VIEWS, { value: "ir", title: "IR" }];
/** A text may be tens of megabytes. */
const KEEP_MS = 60_000;
/** While a key is held down, the server is asked only for the pass where it stops. */
const SETTLE_MS = 50;

interface PassCodeProps {
  readonly job: string;
  readonly pass: PassStats;
  readonly next?: PassStats;
  readonly fn?: string;
  readonly picker: ReactNode;
}

export function PassCode({ job, pass, next, fn, picker }: PassCodeProps) {
  const { client } = useSession();
  const queries = useQueryClient();
  // A pass that failed changed nothing, and what there is to see is the IR that it was given.
  const [{ view = pass.failed ? "ir" : defaultView(), context, open }, setQuery] = useViewQuery();
  const method = view === "ir" ? "passIr" : "passDiff";
  const textOf = (method: "passIr" | "passDiff", index: number, fn?: string) =>
    queryOptions({
      ...FINAL,
      gcTime: KEEP_MS,
      queryKey: [method, job, index, fn],
      async queryFn({ signal }) {
        await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
        signal.throwIfAborted();
        return client[method](job, index, fn);
      },
    });

  const identity = JSON.stringify([method, pass.index, fn]);
  const query = useQuery(textOf(method, pass.index, fn));
  const { data: text = "", isSuccess } = query;
  const prefetch = useEffectEvent((index: number) => queries.prefetchQuery(textOf(method, index, fn)));
  useEffect(() => {
    const timer = isSuccess && next ? setTimeout(prefetch, SETTLE_MS, next.index) : undefined;
    return () => clearTimeout(timer);
  }, [isSuccess, next]);

  const gaps = useMemo(() => open?.split("\n") ?? [], [open]);
  const isWhole = context === "all";
  const module = useQuery({
    ...textOf("passIr", pass.index),
    select: unitsOf,
    enabled: method === "passDiff" && (isWhole || gaps.length > 0),
  });
  const parsed = useMemo(() => (method === "passIr" ? textRows(text) : diffRows(text)), [method, text]);
  const rows = useMemo(
    () => (module.data ? withGapsFilled(parsed, module.data, (gap) => isWhole || gaps.includes(gapKey(gap))) : parsed),
    [parsed, module.data, isWhole, gaps],
  );

  const controls = (
    <>
      {picker}
      <Segmented label="View" choices={VIEWS} value={view} onChange={(view) => setQuery({ view })} />
      <IconButton
        icon={UnfoldVertical}
        label="Show unchanged lines"
        disabled={view === "ir"}
        aria-pressed={isWhole}
        onClick={() => setQuery({ context: isWhole ? undefined : "all", open: undefined })}
      />
    </>
  );
  const unchanged = () => (
    <Empty icon={Equal} title={`This pass changed nothing${fn === undefined ? "" : ` in ${functionTitle(fn)}`}`}>
      <button type="button" className="button" onClick={() => setQuery({ view: "ir" })}>
        Show the IR
      </button>
    </Empty>
  );
  return (
    <>
      {module.error && rows.length > 0 && <Warning>{module.error.message}</Warning>}
      <CodePanel
        identity={identity}
        rows={rows}
        text={text}
        isSplit={view !== "unified"}
        controls={controls}
        fallback={<Answer query={query}>{unchanged}</Answer>}
        onOpenGap={(gap) => setQuery({ open: [...gaps, gapKey(gap)].join("\n") })}
      />
    </>
  );
}
