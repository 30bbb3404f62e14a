import type { BatchSummary } from "@passmill/store";
import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Ban, GitCompareArrows, RotateCw } from "lucide-react";
import { useState } from "react";
import { Link, NavLink, useNavigate, useParams } from "react-router";
import { places } from "../places.ts";
import { useSession } from "../session.ts";
import { Dialog } from "../ui/dialog.tsx";
import { DownloadButton } from "../ui/download-button.tsx";
import { PageHeader } from "../ui/layout.tsx";
import { dateText, Labels, Status } from "../ui/marks.tsx";
import { Answer, Warning } from "../ui/states.tsx";
import { BatchOverview } from "./batch-overview.tsx";
import { isOpen, useLiveBatch, useReport } from "./live-batch.ts";
import { ModelTable } from "./model-table.tsx";
import { finishedOf, Progress } from "./progress.tsx";

type Tab = "overview" | "models";

export function BatchPage({ tab }: { tab: Tab }) {
  const { id = "" } = useParams();
  return (
    <div className="page">
      <Answer query={useLiveBatch(id)}>{(batch) => <BatchView key={id} batch={batch} tab={tab} />}</Answer>
    </div>
  );
}

function BatchView({ batch, tab }: { batch: BatchSummary; tab: Tab }) {
  const { client, server } = useSession();
  const { id, counts, labels, retryOf } = batch;
  const navigate = useNavigate();
  const queries = useQueryClient();
  const report = useReport(batch);
  const [isConfirming, setIsConfirming] = useState(false);
  const cancel = useMutation({
    mutationFn: () => client.cancelBatch(id),
    onMutate: () => setIsConfirming(false),
    onSuccess: (cancelled) => queries.setQueryData(["batch", id], cancelled),
  });
  const retry = useMutation({
    mutationFn: () => client.retryBatch(id),
    onSuccess: (next) => navigate(places.batch(next.id)),
  });
  const error = cancel.error ?? retry.error;
  const about = (
    <>
      <code>{id}</code>
      {batch.priority !== "normal" && <span>{batch.priority} priority</span>}
      {retryOf && <Link to={places.batch(retryOf)}>A retry of {retryOf}</Link>}
      <span className="inline wrapping">
        <Labels labels={labels} />
      </span>
    </>
  );
  return (
    <>
      <PageHeader
        title={`Batch of ${dateText(batch.createdAt)}`}
        trail={<Link to="/batches">Batches</Link>}
        badge={<Status status={batch.status} isPill />}
        about={about}
      >
        <DownloadButton name={`${id}.html`} content={() => client.reportText(id, "html")}>
          Report
        </DownloadButton>
        <Link to={places.comparison(undefined, id)} className="button">
          <GitCompareArrows size={14} /> Compare
        </Link>
        {server.maySubmit && isOpen(batch) && (
          <button type="button" className="button" disabled={cancel.isPending} onClick={() => setIsConfirming(true)}>
            <Ban size={14} /> Cancel
          </button>
        )}
        {server.maySubmit && !isOpen(batch) && counts.succeeded < counts.total && (
          <button type="button" className="button" disabled={retry.isPending} onClick={() => retry.mutate()}>
            <RotateCw size={14} /> Retry failures
          </button>
        )}
      </PageHeader>
      {error && <Warning>{error.message}</Warning>}
      {isOpen(batch) && (
        <div className="live">
          <Progress counts={counts} />
          <span>
            {finishedOf(counts).toLocaleString()} of {counts.total.toLocaleString()} finished
            {counts.failed > 0 && <span className="muted">, {counts.failed.toLocaleString()} failed</span>}
          </span>
        </div>
      )}
      <nav className="tabs" aria-label="Views of the batch">
        <NavLink to={places.batch(id)} end>
          Overview
        </NavLink>
        <NavLink to={places.models(id)}>
          Models <span className="count">{counts.total.toLocaleString()}</span>
        </NavLink>
      </nav>
      <Answer query={report}>
        {(answer) => (tab === "models" ? <ModelTable report={answer} /> : <BatchOverview report={answer} />)}
      </Answer>
      {isConfirming && (
        <Dialog title="Cancel this batch?" onClose={() => setIsConfirming(false)}>
          <p>Its unfinished jobs are stopped. The finished ones keep their results.</p>
          <button type="button" className="button primary" onClick={() => cancel.mutate()}>
            Cancel the unfinished jobs
          </button>
        </Dialog>
      )}
    </>
  );
}
