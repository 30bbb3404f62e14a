import { JOB_STATUSES } from "@passmill/store/job-record";
import { duration } from "@passmill/triage/words";
import type { Job } from "@passmill/worker";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Inbox, SearchX } from "lucide-react";
import { Link } from "react-router";
import { places, useViewQuery } from "../places.ts";
import { PAGED } from "../queries.ts";
import { useSession } from "../session.ts";
import { SearchBox, Segmented } from "../ui/controls.tsx";
import { PageHeader } from "../ui/layout.tsx";
import { capitalized, ModelLink, Status, When } from "../ui/marks.tsx";
import { Answer, Empty } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";

const PAGE_SIZE = 100;
const CHOICES = [
  { value: undefined, title: "All" },
  ...JOB_STATUSES.map((value) => ({ value, title: capitalized(value) })),
];

const COLUMNS: readonly Column<Job>[] = [
  { title: "Model", cell: ({ id, name }) => <ModelLink to={places.job(id)} name={name} /> },
  { title: "Status", width: 130, cell: ({ status }) => <Status status={status} /> },
  {
    title: "Cause",
    isMinor: true,
    cell: ({ diagnostics }) => <code>{diagnostics.find(({ severity }) => severity === "error")?.code}</code>,
  },
  {
    title: "Time",
    width: 90,
    isNumeric: true,
    cell: ({ cachedFrom, compilation }) =>
      cachedFrom ? <span className="muted">cached</span> : compilation && duration(compilation.milliseconds),
  },
  {
    title: "Batch",
    width: 200,
    isExtra: true,
    cell: ({ batch }) =>
      batch && (
        <Link to={places.batch(batch)} className="id">
          {batch}
        </Link>
      ),
  },
  { title: "Created", width: 160, isMinor: true, cell: ({ createdAt }) => <When time={createdAt} /> },
];

export function JobList() {
  const { client, server } = useSession();
  const [{ status: word, name }, setQuery] = useViewQuery();
  const status = JOB_STATUSES.find((it) => it === word);
  const query = useInfiniteQuery({
    ...PAGED,
    queryKey: ["jobs", status, name],
    queryFn: ({ pageParam }) => client.jobs({ status, name, limit: PAGE_SIZE, cursor: pageParam || undefined }),
    select: ({ pages }) => pages.flatMap(({ jobs }) => jobs),
    placeholderData: keepPreviousData,
  });
  const none =
    status || name ? (
      <Empty icon={SearchX} title="No job matches">
        {name && <p>The name has to be the model's whole name.</p>}
      </Empty>
    ) : (
      <Empty icon={Inbox} title="No jobs yet">
        {server.maySubmit && <p>Drop a model on this page to compile it.</p>}
      </Empty>
    );
  return (
    <div className="page">
      <PageHeader title="Jobs" about="Every model that was compiled, newest first" />
      <div className="card flush">
        <div className="toolbar">
          <SearchBox label="A model's exact name" value={name} onChange={(name) => setQuery({ name })} />
          <Segmented label="Status" choices={CHOICES} value={status} onChange={(status) => setQuery({ status })} />
        </div>
        <Answer query={query}>
          {(jobs) =>
            jobs.length ? (
              <Table label="Jobs" columns={COLUMNS} rows={jobs} keyOf={({ id }) => id} pages={query} />
            ) : (
              none
            )
          }
        </Answer>
      </div>
    </div>
  );
}
