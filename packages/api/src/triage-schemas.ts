import {
  ANSWER_VERSION,
  type Blocker,
  type Cause,
  CHANGE_KINDS,
  type Comparison,
  DIFFERENCE_KINDS,
  type Difference,
  type Fix,
  INGREDIENTS,
  type ModelChange,
  type ModelResult,
  OUTCOMES,
  type PassPlace,
  type PassTime,
  REPORT_FORMATS,
  type Report,
  type ReportFormat,
  type Run,
  STAGES,
} from "@passmill/triage/answers";
import Type, { type TSchema } from "typebox";
import { Labels } from "./batch-schemas.ts";
import { choice, count, describe, Fault, milliseconds, OPTIONS, Outputs, STRICT, text, time } from "./schemas.ts";

const texts = (description: string) => Type.Array(Type.String(), { description });
const rows = (description: string, row: TSchema) => Type.Array(row, { description });
const countsOf = (names: readonly string[]) => Type.Object(Object.fromEntries(names.map((it) => [it, Type.Integer()])));
const totals = (description: string) => Type.Object({ before: Type.Number(), after: Type.Number() }, { description });
const version = Type.Integer({ description: "Of this format", enum: [ANSWER_VERSION] });

const RunSchema = describe<Run>({ id: text("The batch's id"), createdAt: time("When it began"), labels: Labels });

const ModelSchema = describe<ModelResult>({
  name: Type.String(),
  job: text("Its job's id"),
  outcome: choice(OUTCOMES, "A `fault` is the machine's, and says nothing about the model"),
  stage: choice(STAGES, "The last that it passed"),
  blockers: texts("Their keys. Empty unless it failed"),
  stoppedEarly: Type.Boolean({ description: "It failed before every op had been tried, and may have more blockers" }),
  message: Type.Optional(text("The first error's")),
  cut: Type.Optional(texts("Flags with which the middle of the graph compiles")),
  cached: Type.Boolean(),
  milliseconds: Type.Optional(milliseconds("For a cached result, what the job that made it took")),
  threads: Type.Optional(Type.Integer()),
  opsBefore: Type.Optional(count("In the module as it was read")),
  opsAfter: Type.Optional(count("After the last pass that ran")),
  compiler: Type.Optional(text("The compiler's version and build")),
  inputDigest: Type.Optional(Type.String()),
  options: Type.Object(OPTIONS),
  outputs: Outputs,
});

const BlockerSchema = describe<Blocker>({
  key: text("The code, and then the op if each op needs a fix of its own"),
  code: text("The diagnostics' code"),
  fault: Fault,
  ops: texts("The ops at which it was met"),
  unblocks: count("The models that have no other blocker, and all of whose ops were tried"),
  mayUnblock: count("The models that have no other known blocker, but stopped early"),
  models: count("All the models that have it"),
  example: describe<Blocker["example"]>({
    model: Type.String(),
    job: Type.String(),
    message: Type.String(),
    remedy: Type.Optional(Type.String()),
    node: Type.Optional(Type.String()),
  }),
});

const ReportSchema = describe<Report>({
  version,
  run: RunSchema,
  counts: countsOf(["total", ...OUTCOMES]),
  funnel: Type.Array(Type.Object({ stage: choice(STAGES, "In order"), models: count("Those that passed it") })),
  causes: rows(
    "The failures by diagnostic code, the commonest first",
    describe<Cause>({ code: Type.String(), fault: Fault, blockers: texts("Their keys"), models: texts("Their names") }),
  ),
  blockers: rows("By `unblocks`, then `mayUnblock`, then `models`", BlockerSchema),
  plan: rows(
    "The first fixes, in the order that unblocks models soonest",
    describe<Fix>({ blocker: text("Its key"), unblocked: count("By this fix and those before it") }),
  ),
  cache: countsOf(["hits", "lookups"]),
  milliseconds: milliseconds("The sum over the models that were not cached"),
  slowestModels: Type.Array(Type.Object({ name: Type.String(), job: Type.String(), milliseconds: Type.Number() })),
  slowestPasses: Type.Array(
    describe<PassTime>({
      name: Type.String(),
      milliseconds: milliseconds("The sum over the models that were not cached"),
      slowestModel: Type.String(),
      slowestMilliseconds: Type.Number(),
    }),
  ),
  models: rows("By name", ModelSchema),
});

const ComparisonSchema = describe<Comparison>({
  version,
  before: RunSchema,
  after: RunSchema,
  counts: countsOf([...CHANGE_KINDS, "unchanged"]),
  ops: totals("The outputs' ops, over the models that compiled in both"),
  milliseconds: totals("Over the same models"),
  changes: rows(
    "By kind, and then by name",
    describe<ModelChange>({
      name: Type.String(),
      kind: choice(CHANGE_KINDS, "The first that applies"),
      before: Type.Optional(ModelSchema),
      after: Type.Optional(ModelSchema),
      differing: Type.Array(choice(INGREDIENTS, "What the two jobs are known not to share")),
      time: Type.Optional(choice(["slower", "faster"], "Present if the time changed by more than noise explains")),
    }),
  ),
});

const Place = Type.Optional(describe<PassPlace>({ index: Type.Integer(), name: Type.String() }));

export const DifferenceSchema = describe<Difference>(
  {
    kind: choice(DIFFERENCE_KINDS, "What differs"),
    summary: text("The finding, in a sentence"),
    before: Place,
    after: Place,
    diff: text("A unified diff of the IR after the first pass that differs. It may be empty"),
    ops: rows(
      "The ops whose counts differ at the end or, if a job failed, where the two part",
      Type.Object({ op: Type.String(), before: Type.Integer(), after: Type.Integer() }),
    ),
  },
  { description: "Where the jobs part ways" },
);

export const MEDIA_TYPES: Readonly<Record<ReportFormat, string>> = {
  json: "application/json",
  junit: "application/xml",
  markdown: "text/markdown",
  html: "text/html",
};

function inEveryFormat(description: string, json: TSchema) {
  const content = REPORT_FORMATS.map((it) => [MEDIA_TYPES[it], { schema: it === "json" ? json : Type.String() }]);
  return Type.Unsafe<unknown>({ description, content: Object.fromEntries(content) });
}

export const ReportAnswer = inEveryFormat("The report", ReportSchema);
export const ComparisonAnswer = inEveryFormat("The comparison", ComparisonSchema);

export const FormatQuery = Type.Object(
  { format: Type.Optional(Type.Unsafe<ReportFormat>({ type: "string", enum: REPORT_FORMATS, default: "json" })) },
  STRICT,
);

export const PairParams = Type.Object({ id: text("the earlier one's id"), other: text("the later one's id") });
