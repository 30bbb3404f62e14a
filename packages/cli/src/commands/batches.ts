/** `passmill attach`, `cancel` and `retry`, and `compile --detach`. */

import { existsSync } from "node:fs";
import type { Batch } from "@passmill/api/client";
import { JOB_STATUSES, staysInside } from "@passmill/store";
import type { Job } from "@passmill/worker";
import { CommandError } from "../command-error.ts";
import { type BatchChoices, refusalOf, submitBatch } from "../compile/farm-backend.ts";
import { FarmLink } from "../compile/farm-link.ts";
import { identityAt, largestFirst, type Model } from "../compile/inputs.ts";
import type { Order } from "../compile/orders.ts";
import { compileInto, reviewFor } from "../compile/run.ts";
import { clientOf } from "../farm/client.ts";
import { print, printJson } from "../terminal/stdout.ts";
import type { ReviewFlags } from "../triage/review.ts";

export interface BatchFlags {
  readonly server: string;
  readonly json?: boolean;
}

const printId = (batch: Batch, json = false) => (json ? printJson(batch) : print(`${batch.id}\n`));

function requireWritable(names: readonly string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (!staysInside(name)) throw new CommandError(`the name '${name}' is not a path inside an output folder`);
    if (seen.has(name)) throw new CommandError(`two models have the name '${name}', and would be written to one file`);
    seen.add(name);
  }
}

export async function detach(orders: readonly Order[], choices: BatchChoices, flags: BatchFlags): Promise<void> {
  requireWritable(orders.map(({ name }) => name));
  const link = await FarmLink.open(flags.server);
  try {
    const [refusal] = orders.flatMap((order) => refusalOf(order, link) ?? []);
    if (refusal) throw new CommandError(refusal);
    await printId((await submitBatch(link, largestFirst(orders), choices)).batch, flags.json);
  } finally {
    await link.close();
  }
}

interface AttachedModel extends Model {
  readonly job: string;
}

/** A label is the path that was submitted. If that is a file here too, it is an input, which no output may replace. */
function modelOf({ id, label, name }: Job): AttachedModel {
  return { job: id, path: label, name, size: 0, identity: (existsSync(label) && identityAt(label)) || id };
}

/** Returns the exit status. An interruption leaves the batch running. */
export async function attach(
  id: string,
  flags: BatchFlags & ReviewFlags & { readonly output: string },
): Promise<number> {
  const review = await reviewFor(flags, []);
  const link = await FarmLink.open(flags.server);
  const models: AttachedModel[] = [];
  for (let cursor: string | undefined, isFirst = true; isFirst || cursor; isFirst = false) {
    const page = await link.persist(() => link.client.batchJobs(id, { limit: 1000, cursor }));
    models.push(...page.jobs.map(modelOf));
    cursor = page.next;
  }
  requireWritable(models.map(({ name }) => name));
  const finished = link.follow(id);
  const backend = {
    compile: async ({ job }: AttachedModel, stem: string) => link.download(await finished(job), stem),
    conclude: () => link.persist(() => link.client.batch(id)),
    close: () => link.close(),
  };
  return compileInto(models, backend, { ...flags, review });
}

export async function cancel(id: string, { server, json }: BatchFlags): Promise<void> {
  const batch = await clientOf(server).cancelBatch(id);
  const counts = JOB_STATUSES.filter((status) => batch.counts[status]).map(
    (status) => `${batch.counts[status]} ${status}`,
  );
  await (json ? printJson(batch) : print(`${batch.id}: ${counts.join(", ")}\n`));
}

export async function retry(id: string, { server, json }: BatchFlags): Promise<void> {
  await printId(await clientOf(server).retryBatch(id), json);
}
