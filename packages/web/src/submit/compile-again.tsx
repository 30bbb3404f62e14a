import type { CompileOptions, Job } from "@passmill/worker";
import { useMutation } from "@tanstack/react-query";
import { RotateCw } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { places } from "../places.ts";
import { useSession } from "../session.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Warning } from "../ui/states.tsx";
import { OptionFields, withFlags } from "./option-fields.tsx";

/** Makes a new job of an input that the store has, with other options. A local run's input is not in the store. */
export function CompileAgain({ job: { name, label, input, options }, flags }: { job: Job; flags?: readonly string[] }) {
  const { client, server } = useSession();
  const navigate = useNavigate();
  const [draft, setDraft] = useState<Partial<CompileOptions>>();
  const submit = useMutation({
    mutationFn: () => client.submit(undefined, { ...draft, name, label, [input.kind]: input.digest }),
    onSuccess: ({ id }) => navigate(places.job(id)),
  });
  if (!server.maySubmit || input.kind === "file") return null;
  return (
    <>
      <button type="button" className="button" onClick={() => setDraft(withFlags(options, flags ?? []))}>
        <RotateCw size={14} /> {flags ? "Try these flags" : "Compile again"}
      </button>
      {draft && (
        <Dialog title="Compile again" onClose={() => setDraft(undefined)}>
          <form
            onSubmit={(event) => {
              event.preventDefault();
              submit.mutate();
            }}
          >
            <OptionFields options={draft} onChange={setDraft} />
            {submit.error && <Warning>{submit.error.message}</Warning>}
            <button type="submit" className="button primary" disabled={submit.isPending}>
              Compile
            </button>
          </form>
        </Dialog>
      )}
    </>
  );
}
