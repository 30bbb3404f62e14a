import { useEffect, useEffectEvent, useState } from "react";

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
