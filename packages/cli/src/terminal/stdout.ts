/** Writes to stdout at its reader's pace. A reader that leaves early, as `head` does, is no error. */

/** Returns whether anyone is still reading. */
export function print(data: string | Uint8Array): Promise<boolean> {
  // The callback is given the same error.
  if (process.stdout.listenerCount("error") === 0) process.stdout.on("error", () => {});
  return new Promise((resolve, reject) => {
    process.stdout.write(data, (error) => {
      if (!error) resolve(true);
      else if ("code" in error && (error.code === "EPIPE" || error.code === "ERR_STREAM_DESTROYED")) resolve(false);
      else reject(error);
    });
  });
}

export async function printJson(value: object): Promise<void> {
  await print(`${JSON.stringify(value, undefined, 2)}\n`);
}
