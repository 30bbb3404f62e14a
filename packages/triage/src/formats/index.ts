/** An answer as the text of a file. */

import type { ExplainedComparison, GatedReport, ReportFormat } from "../answers.ts";
import { comparisonPage } from "./comparison-page.ts";
import { htmlOf } from "./html.ts";
import { comparisonJunit, reportJunit } from "./junit.ts";
import { markdownOf } from "./markdown.ts";
import type { Page } from "./page.ts";
import { reportPage } from "./report-page.ts";

export { differenceSection } from "./comparison-page.ts";
export { type BriefSection, briefly, headingOf, type Page, styled, type Tone } from "./page.ts";
export { gateHeadline, gateSection } from "./report-page.ts";

export type Answer = GatedReport | ExplainedComparison;

export const pageOf = (answer: Answer): Page => ("run" in answer ? reportPage(answer) : comparisonPage(answer));

export function render(answer: Answer, format: ReportFormat): string {
  switch (format) {
    case "json":
      return `${JSON.stringify(answer, undefined, 2)}\n`;
    case "junit":
      return "run" in answer ? reportJunit(answer) : comparisonJunit(answer);
    case "markdown":
      return markdownOf(pageOf(answer));
    case "html":
      return htmlOf(pageOf(answer));
  }
}
