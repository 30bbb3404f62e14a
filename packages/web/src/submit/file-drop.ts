import { useEffect, useEffectEvent, useState } from "react";
import type { PlacedFile } from "./find-models.ts";

/** Makes the whole window take files. Returns whether some are being dragged over it. */
export function useFileDrop(onDrop: (event: DragEvent) => void): boolean {
  // The pointer enters an element before it leaves the last, so the count is 0 only outside the window.
  const [depth, setDepth] = useState(0);
  const drop = useEffectEvent(onDrop);
  useEffect(() => {
    const stop = new AbortController();
    const on = (type: "dragenter" | "dragover" | "dragleave" | "drop", listener?: (event: DragEvent) => void): void => {
      const handle = (event: DragEvent): void => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        listener?.(event);
      };
      addEventListener(type, handle, { signal: stop.signal });
    };
    on("dragenter", () => setDepth((depth) => depth + 1));
    on("dragleave", () => setDepth((depth) => Math.max(0, depth - 1)));
    on("dragover");
    on("drop", (event) => {
      setDepth(0);
      drop(event);
    });
    return () => stop.abort();
  }, []);
  return depth > 0;
}

/** By the older Entries API: Chromium withholds a file system handle for anything in a folder such as `~/.cache`. */
export async function droppedFiles({ dataTransfer }: DragEvent): Promise<PlacedFile[]> {
  const entries = [...(dataTransfer?.items ?? [])].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

const isFile = (entry: FileSystemEntry): entry is FileSystemFileEntry => entry.isFile;
const isFolder = (entry: FileSystemEntry): entry is FileSystemDirectoryEntry => entry.isDirectory;

async function filesUnder(entry: FileSystemEntry): Promise<PlacedFile[]> {
  if (isFile(entry)) {
    return [
      { path: entry.fullPath.slice(1), file: await new Promise((resolve, reject) => entry.file(resolve, reject)) },
    ];
  }
  if (!isFolder(entry)) return [];
  const reader = entry.createReader();
  const found: PlacedFile[][] = [];
  // A reader gives a hundred entries at a time.
  for (;;) {
    const some = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return found.flat();
    found.push(...(await Promise.all(some.map(filesUnder))));
  }
}
