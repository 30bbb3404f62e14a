// The REST API, over loopback.

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { along, historyOf, inputOf, LEGALIZE } from "./axes.js";

/** Reads the whole answer, and gives its size. */
async function request(url, init) {
  const response = await fetch(url, init);
  if (!response.ok) throw new Error(`${url} gave ${response.status}: ${(await response.text()).slice(0, 300)}`);
  let size = 0;
  for await (const piece of response.body ?? []) size += piece.length;
  return size;
}

/** The server's URL, with the two runs of the input that its store holds. */
export async function served(it, axis) {
  const history = await historyOf(it, axis);
  return { ...history, url: await it.workshop.server("view", history.store) };
}

/** A server may keep an answer, so only the first request for it is timed. */
const reading = (name, axes, routeOf) =>
  along(
    `rest/${name}`,
    axes,
    async (it, axis) => {
      const { url, before, after } = await served(it, axis);
      // The first request for passes starts the server's threads.
      await it.workshop.once(["warm", url], () => request(`${url}/v1/jobs/${before.id}/passes`));
      await it.time(() => request(`${url}/v1/${routeOf(after, before)}`));
    },
    { repeats: 1 },
  );

const CODE = ["ops", "functions"];

export const REST_CASES = [
  ...along("rest/upload", ["weights"], async ({ workshop, size, time }) => {
    const [url, body] = [await workshop.farm(), randomBytes(size * 1e6)];
    const digest = Buffer.from(await crypto.subtle.digest("SHA-256", body)).toString("hex");
    await time(() => request(`${url}/v1/blobs/sha256:${digest}`, { method: "PUT", body }));
  }),
  ...along("rest/compile", CODE, async (it, axis) => {
    const [url, body] = [await it.workshop.farm(), readFileSync(inputOf(it, axis, "pb"))];
    const { status } = await it.time(async () => {
      const { id } = await (await fetch(`${url}/v1/jobs?label=m.pb&cache=false`, { method: "POST", body })).json();
      return (await fetch(`${url}/v1/jobs/${id}?wait=600`)).json();
    });
    if (status !== "succeeded") throw new Error(`the job is ${status}`);
  }),
  ...reading("download", ["weights", "ops"], ({ id }) => `jobs/${id}/output`),
  ...reading("passes", CODE, ({ id }) => `jobs/${id}/passes`),
  ...reading("diff", CODE, ({ id }) => `jobs/${id}/passes/${LEGALIZE}/diff`),
  ...reading("ir", ["ops"], ({ id }) => `jobs/${id}/passes/${LEGALIZE}/ir`),
  ...reading("first-difference", CODE, ({ id }, before) => `jobs/${before.id}/compare/${id}`),
  ...reading("list", ["jobs"], () => "jobs"),
  ...reading("list-failed", ["jobs"], () => "jobs?status=failed"),
  ...reading("batch", ["jobs"], ({ batch }) => `batches/${batch}`),
  ...reading("batch-jobs", ["jobs"], ({ batch }) => `batches/${batch}/jobs`),
  ...reading("report", ["jobs"], ({ batch }) => `batches/${batch}/report`),
  ...reading("compare", ["jobs"], ({ batch }, before) => `batches/${before.batch}/compare/${batch}`),
];
