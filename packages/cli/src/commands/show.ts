/** `passmill show`. */

import { JOB_ID, openStore } from "@passmill/store";
import { type Job, JobReader, type JobSource, type PassStats } from "@passmill/worker";
import { CommandError } from "../command-error.ts";
import { clientOf } from "../farm/client.ts";
import { diagnosticsOf, jobHeading, jobTable } from "../terminal/jobs.ts";
import { colouredDiff, passHeading, passTable } from "../terminal/passes.ts";
import { print, printJson } from "../terminal/stdout.ts";

export interface ShowFlags {
  readonly pass?: string;
  readonly function?: string;
  readonly ir?: boolean;
  /** An output's extension, without its dot. */
  readonly output?: string;
  readonly store: string;
  readonly server?: string;
  readonly json?: boolean;
}

const LISTED_JOBS = 20;

export async function show(reference: string | undefined, flags: ShowFlags): Promise<void> {
  if (flags.pass === undefined && (flags.ir || flags.function !== undefined)) {
    throw new CommandError("--ir and --function go with --pass");
  }
  if (reference === undefined && (flags.pass !== undefined || flags.output)) {
    throw new CommandError("--pass and --output need a job");
  }
  const source = flags.server ? clientOf(flags.server) : new JobReader(openStore(flags.store));
  try {
    if (reference === undefined) return await showJobs(source, flags);
    const job = await findJob(source, reference, flags);
    if (flags.output) await showOutput(source, job, `.${flags.output}`);
    else if (flags.pass === undefined) await showJob(source, job, flags);
    else await showPass(source, job, findPass(await source.passes(job.id), flags.pass), flags);
  } finally {
    if (source instanceof JobReader) await source.close();
  }
}

async function findJob(source: JobSource, reference: string, { server, store }: ShowFlags): Promise<Job> {
  if (JOB_ID.test(reference)) return source.job(reference);
  const [job] = (await source.jobs({ name: reference, limit: 1 })).jobs;
  if (!job)
    throw new CommandError(`${server ?? store} has no job or model '${reference}'; \`passmill show\` lists jobs`);
  return job;
}

function findPass(passes: readonly PassStats[], reference: string): PassStats {
  const matches = passes.filter(({ index, name }) => reference === `${index}` || reference === name);
  if (matches.length === 1) return matches[0];
  if (matches.length) {
    throw new CommandError(`${reference} ran as passes ${matches.map(({ index }) => index).join(", ")}: give a number`);
  }
  const known = passes.length ? `it has passes 0 to ${passes.length - 1}` : "it ran none";
  throw new CommandError(`the job has no pass '${reference}': ${known}`);
}

async function showJobs(source: JobSource, { json, server, store }: ShowFlags): Promise<void> {
  const page = await source.jobs({ limit: LISTED_JOBS });
  if (json) return printJson(page);
  if (page.jobs.length === 0) await print(`There are no jobs in ${server ?? store}.\n`);
  else await print(jobTable(page.jobs, [{ title: "Created", cell: ({ createdAt }) => createdAt }]));
}

async function showJob(source: JobSource, job: Job, { json }: ShowFlags): Promise<void> {
  const passes = job.finishedAt ? await source.passes(job.id) : [];
  if (json) return printJson({ job, passes });
  const parts = [jobHeading(job), passes.length ? passTable(passes) : "", diagnosticsOf(job, process.stdout)];
  await print(parts.filter(Boolean).join("\n"));
}

async function showPass(source: JobSource, job: Job, whole: PassStats, flags: ShowFlags): Promise<void> {
  const fn = flags.function?.replace(/^@/, "");
  const pass = { ...whole, functions: whole.functions.filter((stats) => stats.function === (fn ?? stats.function)) };
  if (flags.ir) {
    const ir = await source.passIr(job.id, pass.index, fn);
    await (flags.json ? printJson({ pass, ir }) : print(ir));
    return;
  }
  const diff = job.options.record ? await source.passDiff(job.id, pass.index, fn) : undefined;
  if (flags.json) return printJson({ pass, diff });
  const body = diff === undefined ? "There is no diff: the job was compiled with --no-record.\n" : colouredDiff(diff);
  await print([passHeading(pass), body].filter(Boolean).join("\n"));
}

async function showOutput(source: JobSource, job: Job, extension: string): Promise<void> {
  for await (const piece of await source.output(job.id, extension)) if (!(await print(piece))) return;
}
