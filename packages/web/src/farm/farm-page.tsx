import type { QueueDepth } from "@passmill/api/client";
import { counted } from "@passmill/triage/words";
import type { WorkerFacts } from "@passmill/worker/queue";
import { useQuery } from "@tanstack/react-query";
import { FolderOpen, ServerOff } from "lucide-react";
import { Link } from "react-router";
import { Area, AreaChart, CartesianGrid, Tooltip, XAxis, YAxis } from "recharts";
import { places } from "../places.ts";
import { useSession } from "../session.ts";
import { AXIS, COUNT_AXIS, GRID, seriesColour, TOOLTIP } from "../ui/chart-look.ts";
import { Card, PageHeader, Stat, Stats } from "../ui/layout.tsx";
import { Legend } from "../ui/legend.tsx";
import { When } from "../ui/marks.tsx";
import { Answer, Empty } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";

interface FarmState {
  readonly workers: readonly WorkerFacts[];
  /** The oldest first. The server keeps none: they are what this page has seen. */
  readonly samples: readonly (QueueDepth & { readonly time: number })[];
}

const SAMPLE_MS = 1000;
const SPAN_MS = 5 * 60_000;
const MIN_SPAN_MS = 30_000;
const JOBS_LINKED = 2;
const SERIES = ["waiting", "active"] as const;

const COLUMNS: readonly Column<WorkerFacts>[] = [
  {
    title: "Host",
    width: 190,
    sortBy: ({ host }) => host,
    cell: ({ host, pid }) => (
      <>
        {host} <span className="muted">pid {pid}</span>
      </>
    ),
  },
  { title: "Threads", width: 90, isNumeric: true, sortBy: ({ threads }) => threads, cell: ({ threads }) => threads },
  {
    title: "Jobs held",
    sortBy: ({ jobs }) => jobs.length,
    cell: ({ jobs }) =>
      jobs.length ? (
        <span className="inline">
          {jobs.length}
          {jobs.slice(0, JOBS_LINKED).map((id) => (
            <Link key={id} to={places.job(id)} className="id clip wide-only">
              {id}
            </Link>
          ))}
        </span>
      ) : (
        <span className="muted">Idle</span>
      ),
  },
  { title: "Compiler", width: 190, isMinor: true, cell: ({ compiler }) => <code>{compiler}</code> },
  { title: "Started", width: 150, isMinor: true, cell: ({ startedAt }) => <When time={startedAt} /> },
];

export function FarmPage() {
  const { client, server } = useSession();
  const query = useQuery({
    queryKey: ["farm"],
    enabled: server.hasQueue,
    refetchInterval: SAMPLE_MS,
    async queryFn({ client: queries, queryKey }): Promise<FarmState> {
      const [workers, depth] = await Promise.all([client.workers(), client.queueDepth()]);
      const time = Date.now();
      const earlier = queries.getQueryData<FarmState>(queryKey)?.samples.filter((it) => it.time > time - SPAN_MS) ?? [];
      return { workers, samples: [...earlier, { ...depth, time }] };
    },
  });
  return (
    <div className="page">
      <PageHeader title="Farm" about={`Passmill ${server.version}`} />
      {server.hasQueue ? (
        <Answer query={query}>{(state) => <Farm {...state} />}</Answer>
      ) : (
        <Empty icon={FolderOpen} title="This server only shows a store">
          <p>It has no queue and no workers. To compile from the browser, run a farm on the same store:</p>
          <pre>passmill serve</pre>
        </Empty>
      )}
    </div>
  );
}

const clock = (time: unknown): string => new Date(Number(time)).toLocaleTimeString();

function Farm({ workers, samples }: FarmState) {
  const { waiting, active, time } = samples[samples.length - 1];
  const hosts = new Set(workers.map(({ host }) => host)).size;
  return (
    <>
      <Stats>
        <Stat
          title="Waiting"
          value={waiting}
          note={<Link to={places.jobs({ status: "queued" })}>jobs in the queue</Link>}
        />
        <Stat
          title="Active"
          value={active}
          note={<Link to={places.jobs({ status: "running" })}>jobs on workers</Link>}
        />
        <Stat
          title="Workers"
          value={workers.length}
          tone={workers.length ? undefined : "bad"}
          note={`on ${counted(hosts, "host")}`}
        />
        <Stat title="Threads" value={workers.reduce((sum, { threads }) => sum + threads, 0)} note="over all workers" />
      </Stats>
      <Card title="Queue depth" hint="While this page is open, for up to five minutes">
        <AreaChart responsive className="chart" title="Queue depth over time" data={samples}>
          <CartesianGrid {...GRID} />
          <XAxis
            {...AXIS}
            dataKey="time"
            type="number"
            domain={[Math.min(samples[0].time, time - MIN_SPAN_MS), time]}
            tickFormatter={clock}
            minTickGap={60}
          />
          <YAxis {...COUNT_AXIS} />
          <Tooltip {...TOOLTIP} labelFormatter={clock} />
          {SERIES.map((name, i) => (
            <Area
              key={name}
              dataKey={name}
              stroke={seriesColour(i)}
              strokeWidth={2}
              fill={seriesColour(i)}
              fillOpacity={0.15}
              isAnimationActive={false}
            />
          ))}
        </AreaChart>
        <Legend series={SERIES.map((name, i) => ({ name, colour: seriesColour(i) }))} />
      </Card>
      <div className="card flush">
        {workers.length ? (
          <Table label="Workers" columns={COLUMNS} rows={workers} keyOf={({ id }) => id} />
        ) : (
          <Empty icon={ServerOff} title="No worker is running">
            <p>Jobs wait in the queue until one starts:</p>
            <pre>passmill worker --redis URL --store STORE</pre>
          </Empty>
        )}
      </div>
    </>
  );
}
