/** The pass explorer: the list of passes beside what the chosen one did. */

import type { Job, PassStats } from "@passmill/worker";
import { ChevronLeft, ChevronRight, SearchX } from "lucide-react";
import { memo, useMemo } from "react";
import { useHotkeys } from "react-hotkeys-hook";
import { Link, Navigate, useNavigate, useParams } from "react-router";
import { places, useViewQuery } from "../places.ts";
import { IconButton, SearchBox } from "../ui/controls.tsx";
import { Empty, Warning } from "../ui/states.tsx";
import { PassCode } from "./pass-code.tsx";
import { functionTitle, isListed, narrowedTo, openingPass } from "./pass-filter.ts";
import { PassList } from "./pass-list.tsx";
import { PassSummary } from "./pass-summary.tsx";

export function Explorer({ job, passes }: { job: Job; passes: readonly PassStats[] }) {
  const navigate = useNavigate();
  const { pass: number } = useParams();
  const [query, setQuery] = useViewQuery();
  const { function: fn, unchanged, find } = query;
  const narrowed = useMemo(() => passes.map((pass) => narrowedTo(pass, fn)), [passes, fn]);
  const found = useMemo(
    () => narrowed.filter((pass) => isListed(pass, unchanged === "show", find)),
    [narrowed, unchanged, find],
  );
  const index = Number(number);
  const pass: PassStats | undefined = narrowed[index];
  const [previous, next] = [found.findLast((it) => it.index < index), found.find((it) => it.index > index)];
  const placeOf = (to: number): string => places.pass(job.id, to, { ...query, line: undefined, open: undefined });
  const goTo = (to?: PassStats): unknown => to && navigate(placeOf(to.index), { replace: true });
  const unlessIn = (selector: string) => ({
    preventDefault: true,
    enableOnFormTags: true,
    ignoreEventWhen: ({ target }: KeyboardEvent) =>
      target instanceof Element && target.closest(`dialog, .search, ${selector}`) !== null,
  });
  useHotkeys(
    "left, right",
    ({ key }) => goTo(key === "ArrowLeft" ? previous : next),
    unlessIn('.code[data-wraps="false"]'),
  );
  useHotkeys("up, down", ({ key }) => goTo(key === "ArrowUp" ? previous : next), unlessIn(".code, select"));

  if (number === undefined) return <Navigate to={placeOf(openingPass(narrowed).index)} replace />;
  if (!pass) {
    return (
      <Empty icon={SearchX} title="The job has no such pass">
        <Link to={places.passes(job.id)}>It has passes 0 to {passes.length - 1}</Link>
      </Empty>
    );
  }
  const unchangedCount = narrowed.filter(({ changed, failed }) => !changed && !failed).length;
  return (
    <div className="explorer">
      <aside>
        <div className="toolbar">
          <SearchBox label="Find a pass or an op" isMinor value={find} onChange={(find) => setQuery({ find })} />
        </div>
        <PassList
          passes={found.includes(pass) ? found : [...found, pass].sort((a, b) => a.index - b.index)}
          selected={index}
          slowest={passes.reduce((most, { milliseconds }) => Math.max(most, milliseconds), 0)}
          placeOf={placeOf}
        />
        <label className="check">
          <input
            type="checkbox"
            checked={unchanged === "show"}
            onChange={({ target }) => setQuery({ unchanged: target.checked ? "show" : undefined })}
          />
          Show unchanged passes <span className="count">{unchangedCount}</span>
        </label>
      </aside>
      <div className="pass">
        <PassSummary pass={pass}>
          <span className="icon-group">
            <IconButton icon={ChevronLeft} label="Previous pass" disabled={!previous} onClick={() => goTo(previous)} />
            <IconButton icon={ChevronRight} label="Next pass" disabled={!next} onClick={() => goTo(next)} />
          </span>
        </PassSummary>
        {pass.failed && (
          <Warning>
            This pass failed, so the IR is as it was given. <Link to={places.job(job.id)}>See why</Link>
          </Warning>
        )}
        <PassCode
          job={job.id}
          pass={pass}
          next={next}
          fn={fn}
          picker={
            <select
              aria-label="Function"
              value={fn === undefined ? "" : functionTitle(fn)}
              onChange={({ target: { value } }) =>
                setQuery({ function: value ? value.replace(/^(@|module$)/, "") : undefined, line: undefined })
              }
            >
              <FunctionOptions passes={passes} index={index} />
            </select>
          }
        />
      </div>
    </div>
  );
}

const FunctionOptions = memo(({ passes, index }: { passes: readonly PassStats[]; index: number }) => {
  const all = useMemo(
    () => [...new Set(passes.flatMap(({ functions }) => functions.map((row) => row.function)))].sort(),
    [passes],
  );
  const changed = new Set(passes[index].functions.filter((row) => row.changed).map((row) => row.function));
  const group = (label: string, names: readonly string[]) =>
    names.length > 0 && (
      <optgroup label={label}>
        {names.map((name) => (
          <option key={name} value={functionTitle(name)}>
            {functionTitle(name)}
          </option>
        ))}
      </optgroup>
    );
  return (
    <>
      <option value="">All functions</option>
      {group("Changed by this pass", [...changed])}
      {group(
        "Others",
        all.filter((name) => !changed.has(name)),
      )}
    </>
  );
});
