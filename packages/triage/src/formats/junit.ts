/** JUnit XML, with a test for each model. */

import type { ExplainedComparison, GatedReport, ModelResult, Run, Surprise } from "../answers.ts";
import { printable } from "../words.ts";
import { CHANGE_WORDS, changeDetail } from "./comparison-page.ts";
import { escaped } from "./markup.ts";
import { OUTCOME_WORDS, SURPRISE_WORDS, verdictText } from "./report-page.ts";

interface Test {
  readonly name: string;
  readonly milliseconds?: number;
  /** Absent if it passes. */
  readonly mark?: "failure" | "error" | "skipped";
  readonly message?: string;
  readonly text?: string;
}

function attributes(values: Readonly<Record<string, string | number>>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escaped(printable(`${value}`))}"`)
    .join("");
}

function suiteText(suite: string, { id, createdAt, labels }: Run, tests: readonly Test[]): string {
  const seconds = (milliseconds = 0): string => (milliseconds / 1000).toFixed(3);
  const marked = (mark: Test["mark"]): number => tests.filter((test) => test.mark === mark).length;
  const time = seconds(tests.reduce((sum, { milliseconds = 0 }) => sum + milliseconds, 0));
  const totals = { name: suite, tests: tests.length, failures: marked("failure"), errors: marked("error"), time };
  const cases = tests.map(({ name, milliseconds, mark, message = "", text = "" }) => {
    const start = `    <testcase${attributes({ classname: suite, name, time: seconds(milliseconds) })}`;
    const output = text && `<system-out>${escaped(text)}</system-out>`;
    const inner = mark ? `<${mark}${attributes({ message })}>${escaped(text)}</${mark}>` : output;
    return inner ? `${start}>\n      ${inner}\n    </testcase>` : `${start}/>`;
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes(totals)}>`,
    `  <testsuite${attributes({ ...totals, skipped: marked("skipped"), timestamp: createdAt.slice(0, 19) })}>`,
    "    <properties>",
    ...[["run", id], ...Object.entries(labels)].map(
      ([name, value]) => `      <property${attributes({ name, value })}/>`,
    ),
    "    </properties>",
    ...cases,
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}

function surpriseText({ kind, expected, actual }: Surprise): string {
  const sides = [expected && `expected: ${verdictText(expected)}`, actual && `now: ${verdictText(actual)}`];
  return [SURPRISE_WORDS[kind].text, ...sides].filter(Boolean).join("; ");
}

/** With a gate, the failures are what turns it red, and a known failure is skipped. */
export function reportJunit({ run, models, gate }: GatedReport): string {
  const surprises = new Map(gate?.surprises.map((surprise) => [surprise.name, surprise]));
  const testOf = ({ name, outcome, blockers, message, job, cached, milliseconds }: ModelResult): Test => {
    const test = {
      name,
      milliseconds: cached ? 0 : milliseconds,
      text: message && `${message}\n\npassmill show ${job}`,
    };
    if (outcome === "fault") return { ...test, mark: "error", message };
    if (outcome === "cancelled" || outcome === "pending")
      return { ...test, mark: gate ? "error" : "skipped", message: OUTCOME_WORDS[outcome].text };
    const surprise = surprises.get(name);
    if (surprise && surprise.kind !== "new") return { ...test, mark: "failure", message: surpriseText(surprise) };
    if (outcome === "compiled") return test;
    return {
      ...test,
      mark: gate ? "skipped" : "failure",
      message: `${gate ? "known failure: " : ""}${verdictText(blockers)}`,
    };
  };
  const missing = [...surprises.values()].filter(({ kind }) => kind === "missing");
  return suiteText("passmill", run, [
    ...models.map(testOf),
    ...missing.map((it): Test => ({ name: it.name, mark: "failure", message: surpriseText(it) })),
  ]);
}

/** A test for each model that changed, of which those that broke fail, and one for the rest. */
export function comparisonJunit({ after, changes, counts, differences }: ExplainedComparison): string {
  const summaries = new Map(differences.map(({ name, summary }) => [name, summary]));
  const tests = changes.map((change): Test => {
    const { name, kind } = change;
    const message = [CHANGE_WORDS[kind].text, changeDetail(change)].filter(Boolean).join(": ");
    const mark = kind === "broke" ? "failure" : kind === "undecided" ? "skipped" : undefined;
    return { name, mark, message, text: [message, summaries.get(name)].filter(Boolean).join("\n") };
  });
  return suiteText("passmill.compare", after, [...tests, { name: "(unchanged models)", text: `${counts.unchanged}` }]);
}
