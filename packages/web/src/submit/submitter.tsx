/** Compiles what is dropped anywhere on the page, or chosen in its dialog. */

import { bytes } from "@passmill/triage/words";
import type { CompileOptions, Job } from "@passmill/worker";
import { useMutation } from "@tanstack/react-query";

import { LoaderCircle, Plus, Upload } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { places } from "../places.ts";
import { useJob } from "../queries.ts";
import { useSession } from "../session.ts";
import { Dialog } from "../ui/dialog.tsx";
import { ModelLink, Status } from "../ui/marks.tsx";
import { Warning } from "../ui/states.tsx";
import { droppedFiles, useFileDrop } from "./file-drop.ts";
import { type FoundModel, findModels, type PlacedFile } from "./find-models.ts";
import { OptionFields } from "./option-fields.tsx";

interface Sending {
  readonly model: FoundModel;
  readonly result?: Job | Error;
}

/** Each is followed on its own, which suits a handful. A zoo is for `compile --server`, which makes a batch. */
const MAX_MODELS = 50;

type Files = PlacedFile[] | Promise<PlacedFile[]>;

export function Submitter() {
  const { client, server } = useSession();
  const navigate = useNavigate();
  const [isOpen, setIsOpen] = useState(false);
  const [options, setOptions] = useState<Partial<CompileOptions>>({});
  const [sendings, setSendings] = useState<readonly Sending[]>([]);
  const refusal = server.maySubmit
    ? undefined
    : server.hasQueue
      ? "This token can only read."
      : "This server only shows a store. Run passmill serve to compile from the browser.";

  async function send({ name, label, size, body }: FoundModel): Promise<Job> {
    if (size > server.maxUploadBytes)
      throw new Error(`this server takes models of up to ${bytes(server.maxUploadBytes)}`);
    return client.submit(await body(), { ...options, name, label });
  }
  const submission = useMutation({
    async mutationFn(files: Files) {
      setSendings([]);
      const all: Sending[] = findModels(await files).map((model) => ({ model }));
      if (refusal) throw new Error(refusal);
      if (all.length === 0) throw new Error("That holds no SavedModel, and no .pb, .pbtxt or .mlir file.");
      if (all.length > MAX_MODELS)
        throw new Error(`That holds ${all.length} models. For more than ${MAX_MODELS}, use passmill compile --server.`);
      for (const [i, { model }] of all.entries()) {
        setSendings([...all]);
        all[i] = { model, result: await send(model).catch((error: Error) => error) };
      }
      setSendings(all);
      return all;
    },
  });
  const clear = (): void => {
    setIsOpen(false);
    // A later drop must not take options that are out of sight.
    setOptions({});
    setSendings([]);
    submission.reset();
  };
  const close = (): void => (submission.isPending ? setIsOpen(false) : clear());
  const take = (files: Files): void => {
    setIsOpen(true);
    if (submission.isPending) return;
    submission.mutate(files, {
      onSuccess([{ result }, ...others]) {
        if (others.length || !result || result instanceof Error) return;
        clear();
        void navigate(places.job(result.id));
      },
    });
  };
  const isDragging = useFileDrop((event) => take(droppedFiles(event)));

  return (
    <>
      {server.maySubmit && (
        <button type="button" className="button primary" aria-label="Compile a model" onClick={() => setIsOpen(true)}>
          <Plus size={14} /> <span className="wide-only">Compile a model</span>
        </button>
      )}
      {isDragging && !isOpen && (
        <div className="drop-veil">
          <Upload size={36} strokeWidth={1.5} /> {refusal ?? "Drop to compile"}
        </div>
      )}
      {isOpen && (
        <Dialog title="Compile a model" onClose={close}>
          {!refusal && (
            <div className={`drop-zone ${isDragging ? "active" : ""}`}>
              <Upload size={24} strokeWidth={1.5} />
              <p>Drop a SavedModel's folder, a .pb, .pbtxt or .mlir file, or a zip or tar of one.</p>
              <div className="inline">
                <Chooser title="Choose files" isDisabled={submission.isPending} onChoose={take} />
                <Chooser title="Choose a folder" isFolder isDisabled={submission.isPending} onChoose={take} />
              </div>
            </div>
          )}
          {submission.isPending && sendings.length === 0 && (
            <p className="muted" role="status">
              Looking for models…
            </p>
          )}
          {submission.error && <Warning>{submission.error.message}</Warning>}
          {sendings.length > 0 && (
            <ul className="divided sendings">
              {sendings.map((sending) => (
                <SendingRow key={sending.model.label} {...sending} onLeave={close} />
              ))}
            </ul>
          )}
          {!refusal && (
            <details>
              <summary>Options</summary>
              <OptionFields options={options} onChange={setOptions} />
            </details>
          )}
        </Dialog>
      )}
    </>
  );
}

function Chooser(props: { title: string; isFolder?: boolean; isDisabled: boolean; onChoose: (files: Files) => void }) {
  return (
    <label className="button">
      {props.title}
      <input
        ref={(input) => void input?.toggleAttribute("webkitdirectory", Boolean(props.isFolder))}
        type="file"
        multiple
        className="unseen"
        disabled={props.isDisabled}
        onChange={(event) => {
          props.onChoose(
            Array.from(event.target.files ?? [], (file) => ({ file, path: file.webkitRelativePath || file.name })),
          );
          // So that choosing the same file again is a change too.
          event.target.value = "";
        }}
      />
    </label>
  );
}

function SendingRow({ model, result, onLeave }: Sending & { onLeave: () => void }) {
  if (result && !(result instanceof Error)) return <JobRow job={result} onLeave={onLeave} />;
  return (
    <li>
      <div className="inline">
        <bdi className="clip">{model.name}</bdi> <span className="muted">{bytes(model.size)}</span>
        <span className="spacer" />
        {!result && (
          <span className="status tone-muted">
            <LoaderCircle size={14} className="spin" /> Sending
          </span>
        )}
      </div>
      {result && <Warning>{result.message}</Warning>}
    </li>
  );
}

function JobRow({ job, onLeave }: { job: Job; onLeave: () => void }) {
  const { data: { status } = job } = useJob(job.id);
  return (
    <li className="inline">
      <span className="clip">
        <ModelLink to={places.job(job.id)} name={job.name} onClick={onLeave} />
      </span>
      <span className="spacer" />
      <Status status={status} />
    </li>
  );
}
