import { bytes } from "@passmill/triage/words";
import type { Job, PassStats } from "@passmill/worker";
import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Ban, History, Hourglass, ListX } from "lucide-react";
import { Link, NavLink, useParams } from "react-router";
import { Explorer } from "../explorer/explorer.tsx";
import { places } from "../places.ts";
import { FINAL, useJob } from "../queries.ts";
import { useSession } from "../session.ts";
import { CompileAgain } from "../submit/compile-again.tsx";
import { DownloadButton } from "../ui/download-button.tsx";
import { PageHeader } from "../ui/layout.tsx";
import { Status } from "../ui/marks.tsx";
import { Answer, Empty, Warning } from "../ui/states.tsx";
import { JobOverview } from "./job-overview.tsx";

type Tab = "overview" | "passes";

export function JobPage({ tab }: { tab: Tab }) {
  const { id = "" } = useParams();
  return (
    <div className={tab === "passes" ? "sheet full" : "sheet"}>
      <Answer query={useJob(id)}>{(job) => <JobView key={id} job={job} tab={tab} />}</Answer>
    </div>
  );
}

function JobView({ job, tab }: { job: Job; tab: Tab }) {
  const { client, server } = useSession();
  const queries = useQueryClient();
  const { id, name, batch, finishedAt } = job;
  const passes = useQuery({
    ...FINAL,
    queryKey: ["passes", id],
    queryFn: () => client.passes(id),
    enabled: Boolean(finishedAt),
  });
  const cancel = useMutation({
    mutationFn: () => client.cancel(id),
    onSettled: () => queries.invalidateQueries({ queryKey: ["job", id] }),
  });
  const reproducer = job.compilation?.reproducer ? [{ extension: ".reproducer", size: undefined }] : [];
  const explorer = (all: readonly PassStats[]) =>
    all.length ? <Explorer job={job} passes={all} /> : <Empty icon={ListX} title="No pass ran" />;
  return (
    <>
      <PageHeader
        title={name}
        trail={batch ? <Link to={places.models(batch)}>Batch</Link> : <Link to={places.jobs()}>Jobs</Link>}
        badge={<Status status={job.status} isPill />}
        tabs={
          <nav className="tabs" aria-label="Views of the job">
            <NavLink to={places.job(id)} end>
              Overview
            </NavLink>
            <NavLink to={places.passes(id)}>
              Passes {passes.data && <span className="count">{passes.data.length}</span>}
            </NavLink>
          </nav>
        }
      >
        {[...job.outputs, ...reproducer].map(({ extension, size }) => (
          <DownloadButton
            key={extension}
            name={name + extension}
            content={async () => blobOf(await client.output(id, extension))}
          >
            {extension} {size !== undefined && <span className="muted">{bytes(size)}</span>}
          </DownloadButton>
        ))}
        <Link to={places.jobs({ name })} className="button widest-only" title="Every job of this model">
          <History size={14} /> History
        </Link>
        {finishedAt && <CompileAgain job={job} />}
        {!finishedAt && server.maySubmit && (
          <button type="button" className="button" disabled={cancel.isPending} onClick={() => cancel.mutate()}>
            <Ban size={14} /> Cancel
          </button>
        )}
      </PageHeader>

      {cancel.error && <Warning>{cancel.error.message}</Warning>}
      {!finishedAt ? (
        <Empty icon={Hourglass} title={job.status === "queued" ? "Waiting for a worker" : "Compiling"}>
          <p>
            This page follows the job. <Link to="/farm">See the queue</Link>
          </p>
        </Empty>
      ) : tab === "passes" ? (
        <Answer query={passes}>{explorer}</Answer>
      ) : (
        <div className="page">
          <JobOverview job={job} passes={passes} />
        </div>
      )}
    </>
  );
}

/** A browser keeps a large blob on disk, so each piece becomes one as it arrives. */
async function blobOf(pieces: AsyncIterable<Uint8Array>): Promise<Blob> {
  const parts: Blob[] = [];
  for await (const piece of pieces) parts.push(new Blob([piece.slice()]));
  return new Blob(parts);
}
