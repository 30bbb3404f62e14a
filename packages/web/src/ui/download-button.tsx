import { useMutation } from "@tanstack/react-query";
import { Download, LoaderCircle } from "lucide-react";
import type { ReactNode } from "react";
import { Dialog } from "./dialog.tsx";
import { Warning } from "./states.tsx";

/** The browser copies the file from its URL after the click has returned. */
const LINGER_MS = 60_000;

/** A plain link could not bear the token, so the page fetches the file and hands it over. */
export function DownloadButton(props: { name: string; content: () => Promise<Blob | string>; children: ReactNode }) {
  const { mutate, isPending, error, reset } = useMutation({
    async mutationFn() {
      const href = URL.createObjectURL(new Blob([await props.content()], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: props.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), LINGER_MS);
    },
  });
  return (
    <>
      <button
        type="button"
        className="button"
        title={`Download ${props.name}`}
        disabled={isPending}
        onClick={() => mutate()}
      >
        {isPending ? <LoaderCircle size={14} className="spin" /> : <Download size={14} />}
        {props.children}
      </button>
      {error && (
        <Dialog title="The download failed" onClose={reset}>
          <Warning>{error.message}</Warning>
        </Dialog>
      )}
    </>
  );
}
