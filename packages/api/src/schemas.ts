/** The schemas that validate requests, shape responses and make the OpenAPI page. */

import { type Compilation, DIGEST, JOB_ID, JOB_STATUSES, type JobStatus, RECORD_VERSION } from "@passmill/store";
import {
  DEFAULT_PAGE_SIZE,
  type FunctionStats,
  type Job,
  OPTION_SPECS,
  type OptionSpec,
  type PassStats,
} from "@passmill/worker";
import type { WorkerFacts } from "@passmill/worker/queue";
import Type, { type TProperties, type TSchema } from "typebox";
import { PROBLEM_MEDIA_TYPE, type Problem } from "./problem.ts";
import {
  MAX_OPTION_LENGTH,
  MAX_PAGE_SIZE,
  MAX_WAIT_SECONDS,
  type QueueDepth,
  type ServerFacts,
  type Submission,
} from "./protocol.ts";

/** A schema for an existing interface. It does not compile unless it names exactly the interface's fields. */
export function describe<T>(properties: Record<keyof T, TSchema> & TProperties, options: Type.TObjectOptions = {}) {
  return Type.Unsafe<T>(Type.Object(properties, options));
}

export const text = (description: string, options: object = {}) => Type.String({ description, ...options });
export const count = (description: string) => Type.Integer({ description });
export const milliseconds = (description: string) => Type.Number({ description });
export const time = (description: string) => text(description, { format: "date-time" });
export const choice = (values: readonly string[], description: string) => text(description, { enum: values });
const counts = (description: string) => Type.Object({}, { description, additionalProperties: Type.Number() });
export const list = <T>(item: Type.TUnsafe<T>) => Type.Unsafe<readonly T[]>(Type.Array(item));
/** A misspelt parameter is refused, since ignoring it would compile something else than was asked for. */
export const STRICT = { additionalProperties: false };

function optionSchema({ type, choices, fallback, help }: OptionSpec): TSchema {
  return Type.Optional(
    Type.Unsafe({
      type,
      description: help,
      default: fallback,
      ...(type === "string" && { maxLength: MAX_OPTION_LENGTH }),
      ...(choices && { enum: choices }),
    }),
  );
}

export const OPTIONS = Object.fromEntries(
  Object.entries(OPTION_SPECS).map(([name, spec]) => [name, optionSchema(spec)]),
);
export const Status = Type.Unsafe<JobStatus>(choice(JOB_STATUSES, "The last three are final"));
export const Digest = text("`sha256:` and 64 hex digits", { pattern: DIGEST.source });
export const BlobSchema = Type.Object({ digest: Type.String(), size: Type.Integer() }, { description: "A blob" });

export const Fault = choice(["input", "unsupported", "internal"], "Whose problem it is");
export const Outputs = Type.Array(
  Type.Object({
    extension: Type.String(),
    size: count("In bytes"),
    crc32: Type.Optional(count("Of the file's bytes")),
  }),
);

const Diagnostic = describe<Job["diagnostics"][number]>({
  severity: choice(["error", "warning", "remark", "note"], "Only an error fails a job"),
  code: text("A stable name for the cause"),
  fault: Type.Optional(Fault),
  message: Type.String(),
  remedy: Type.Optional(Type.String()),
  location: Type.Object(
    { kind: choice(["file", "name", "callsite", "fused", "unknown"], "An MLIR location") },
    { additionalProperties: true },
  ),
  op: Type.Optional(text("The name of the op that it is about")),
  node: Type.Optional(text("The TensorFlow node that it is about")),
  flags: Type.Optional(Type.Array(Type.String(), { description: "The flags that the remedy spells out, unquoted" })),
  excerpt: Type.Optional(Type.Object({ text: Type.String(), caret: Type.Integer() })),
});

export const JobSchema = describe<Job>(
  {
    id: Type.String(),
    status: Status,
    name: text("The model's name"),
    label: text("What diagnostics call the input"),
    version: Type.Integer({ description: "Of the record's format", enum: [RECORD_VERSION] }),
    input: Type.Object({
      kind: choice(["blob", "tree", "file"], "An uploaded file or folder, or what a local run read"),
      size: count("In bytes"),
      digest: Type.Optional(Type.String()),
      path: Type.Optional(Type.String()),
      isFolder: Type.Optional(Type.Boolean()),
      modifiedMs: Type.Optional(Type.Number()),
    }),
    options: Type.Object(OPTIONS),
    batch: Type.Optional(text("The batch that it is a part of")),
    rank: Type.Optional(count("In a batch: its place in the queue, where lower ranks go first")),
    createdAt: time("When it was accepted"),
    startedAt: Type.Optional(time("When a worker began it")),
    finishedAt: Type.Optional(time("When it reached its final status")),
    diagnostics: Type.Array(Diagnostic),
    outputs: Outputs,
    cacheKey: Type.Optional(text("Present if the result is in the cache")),
    cachedFrom: Type.Optional(text("The job that was compiled, if this one only took its result")),
    compilation: Type.Optional(
      describe<Compilation>({
        compiler: text("The compiler's version and build"),
        queuedMilliseconds: milliseconds("From acceptance until a thread took it"),
        milliseconds: milliseconds("From then until it was compiled"),
        passMilliseconds: counts("By a pass's name, over all its runs"),
        threads: count("How many threads the module was split over"),
        opsBefore: count("In the module as it was read"),
        opsAfter: count("After the last pass that ran"),
        journal: Type.Optional(BlobSchema),
        result: Type.Optional(BlobSchema),
        reproducer: Type.Optional(BlobSchema),
      }),
    ),
  },
  { description: "The job" },
);

export const JobPageSchema = Type.Object(
  { jobs: list(JobSchema), next: Type.Optional(text("The `cursor` of the next page; absent on the last")) },
  { description: "Jobs, newest first" },
);

const FunctionStatsSchema = describe<FunctionStats>({
  function: text("The function's name, or \"\" for the module's other ops"),
  thread: count("The thread that it ran on"),
  milliseconds: Type.Number(),
  changed: Type.Boolean(),
  opsBefore: counts("By op name"),
  opsAfter: counts("By op name"),
  counters: counts("The pass's own"),
});

const PassStatsSchema = describe<PassStats>({
  index: count("Pass 0 is the reading of the input"),
  name: Type.String(),
  text: text("With its options"),
  milliseconds: milliseconds("On the thread that took longest"),
  threadMilliseconds: Type.Array(milliseconds("On each thread")),
  changed: Type.Boolean(),
  failed: Type.Boolean(),
  opsBefore: Type.Integer(),
  opsAfter: Type.Integer(),
  functions: Type.Array(FunctionStatsSchema),
});

export const PassesSchema = Type.Object({ passes: list(PassStatsSchema) }, { description: "The passes, in order" });

const WorkerSchema = describe<WorkerFacts>({
  id: Type.String(),
  host: Type.String(),
  pid: Type.Integer(),
  threads: Type.Integer(),
  compiler: text("The compiler's version and build"),
  startedAt: time("When the process began"),
  jobs: Type.Array(text("A job that it holds")),
});

export const WorkersSchema = Type.Object({ workers: list(WorkerSchema) }, { description: "The workers" });

export const QueueDepthSchema = describe<QueueDepth>(
  { waiting: count("Jobs that no worker has taken"), active: count("Jobs that workers hold") },
  { description: "The counts" },
);

export const ServerFactsSchema = describe<ServerFacts>(
  {
    version: Type.String(),
    maxUploadBytes: Type.Integer(),
    hasQueue: Type.Boolean({ description: "False if it only shows a store" }),
    maySubmit: Type.Boolean({ description: "Whether the caller may submit and cancel jobs" }),
  },
  { description: "The server" },
);

export const NAME = { minLength: 1, maxLength: 1024 };

export const SubmissionQuery = Type.Unsafe<Submission>(
  Type.Object(
    {
      name: Type.Optional(text("the model's name (default: model)", NAME)),
      label: Type.Optional(text("what diagnostics call the input (default: NAME, with its format's extension)", NAME)),
      blob: Type.Optional({ ...Digest, description: "in place of a body, a file that was sent as a blob" }),
      tree: Type.Optional({ ...Digest, description: "in place of a body, a folder that was sent as blobs" }),
      ...OPTIONS,
    },
    STRICT,
  ),
);

export const ListQuery = Type.Object(
  {
    status: Type.Optional(Status),
    name: Type.Optional(text("only the jobs of the model with this name", NAME)),
    limit: Type.Optional(Type.Integer({ minimum: 1, maximum: MAX_PAGE_SIZE, default: DEFAULT_PAGE_SIZE })),
    cursor: Type.Optional(text("the previous page's `next`", { pattern: JOB_ID.source })),
  },
  STRICT,
);

export const WaitQuery = Type.Object(
  {
    wait: Type.Optional(
      Type.Number({
        description: "hold the answer for up to this many seconds, until the job has finished",
        minimum: 0,
        maximum: MAX_WAIT_SECONDS,
      }),
    ),
  },
  STRICT,
);

export const FunctionQuery = Type.Object(
  { function: Type.Optional(text("only this function, without its @")) },
  STRICT,
);

export const JobParams = Type.Object({ id: text("the job's id") });
export const PassParams = Type.Object({ ...JobParams.properties, pass: Type.Integer({ minimum: 0 }) });

/** A response of the given media type that is sent as it is. */
export function raw(mediaType: string, description: string) {
  return Type.Unsafe<unknown>({ description, content: { [mediaType]: { schema: Type.String() } } });
}

const ProblemSchema = describe<Problem>({
  type: text("`urn:passmill:problem:` and the code"),
  title: Type.String(),
  status: Type.Integer(),
  detail: Type.String(),
  code: text("A stable name for the kind of problem"),
});

/** Spread into every route's responses. */
export const PROBLEMS = {
  default: {
    description: "An RFC 9457 problem document",
    content: { [PROBLEM_MEDIA_TYPE]: { schema: ProblemSchema } },
  },
};
