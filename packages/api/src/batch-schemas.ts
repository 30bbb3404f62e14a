import { BATCH_ID, type BatchCounts, type BatchSummary, PRIORITIES } from "@passmill/store";
import { MAX_BATCH_JOBS } from "@passmill/worker/queue";
import Type from "typebox";
import type { Batch, BatchSubmission } from "./protocol.ts";
import {
  choice,
  count,
  Digest,
  describe,
  JobSchema,
  ListQuery,
  list,
  NAME,
  OPTIONS,
  STRICT,
  Status,
  text,
  time,
} from "./schemas.ts";

export const Labels = Type.Object(
  {},
  {
    description: "Such as commit and branch",
    propertyNames: { pattern: "^[\\w./-]{1,64}$" },
    additionalProperties: Type.String({ maxLength: NAME.maxLength }),
    maxProperties: 32,
  },
);
const Priority = choice(PRIORITIES, "A batch waits for those of a higher priority");

const SUMMARY = {
  id: Type.String(),
  status: Status,
  counts: describe<BatchCounts>({
    total: Type.Integer(),
    queued: Type.Integer(),
    running: Type.Integer(),
    succeeded: Type.Integer(),
    failed: Type.Integer(),
    cancelled: Type.Integer(),
    cached: count("Of the finished jobs, those that took another's result"),
  }),
  version: count("Of the record's format"),
  createdAt: time("When it was accepted"),
  labels: Labels,
  priority: Priority,
  retryOf: Type.Optional(text("The batch whose failures this one runs again")),
};

export const BatchSchema = describe<Batch>(
  { ...SUMMARY, jobs: Type.Array(text("A job's id, in the order given")) },
  { description: "The batch" },
);

const next = Type.Optional(text("The `cursor` of the next page; absent on the last"));

export const BatchPageSchema = Type.Object(
  { batches: list(describe<BatchSummary>(SUMMARY)), next },
  { description: "Batches, newest first" },
);
export const BatchJobsSchema = Type.Object(
  { jobs: list(JobSchema), next },
  { description: "Jobs, in the batch's order" },
);

const Member = Type.Object(
  {
    name: text("The model's name", NAME),
    label: Type.Optional(text("What diagnostics call the input. A blob's ends in .mlir, .pb or .pbtxt", NAME)),
    input: Type.Object({ kind: choice(["blob", "tree"], "A file or a folder"), digest: Digest }, STRICT),
    options: Type.Optional(Type.Object(OPTIONS, STRICT)),
  },
  STRICT,
);

export const BatchBody = describe<BatchSubmission>(
  {
    jobs: Type.Array(Member, { minItems: 1, maxItems: MAX_BATCH_JOBS }),
    labels: Type.Optional(Labels),
    priority: Type.Optional(Priority),
  },
  STRICT,
);

const { status, limit, cursor } = ListQuery.properties;

export const BatchParams = Type.Object({ id: text("the batch's id") });
export const BatchJobsQuery = Type.Object({ status, limit, cursor }, STRICT);
export const EventsQuery = Type.Object(
  { jobs: Type.Optional(Type.Boolean({ description: "false leaves out the `job` events" })) },
  STRICT,
);
export const BatchListQuery = Type.Object(
  {
    label: Type.Optional(text("only the batches with this label, as in branch=main", { pattern: "^[^=]+=" })),
    limit,
    cursor: Type.Optional(text("the previous page's `next`", { pattern: BATCH_ID.source })),
  },
  STRICT,
);
