// Each format is read back by a parser of its own, so that a name is seen to stay text.

import { gateOf, render } from "@passmill/triage";
import fc from "fast-check";
import { marked } from "marked";
import { SaxesParser } from "saxes";
import { expect, test } from "vitest";
import { job, refusal, report } from "./jobs.js";

const PIECES = [
  "<script>",
  "</td>",
  "&amp;",
  '"',
  "'",
  "|",
  "`",
  "``",
  "*",
  "_",
  "[a](b)",
  "![",
  "]]>",
  "\n",
  "\0",
  "\x1b[31m",
  "é",
  " ",
  "@me",
  "#1",
  "~~",
  "\ud800",
  "\\",
  "x",
];
const names = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 6 }).map((parts) => `m${parts.join("")}`);
const reportOn = (name) => report([job({ name, errors: [refusal("custom-op", name, name)] })], { branch: name });
const tagsOf = (html) => html.match(/<\/?\w+/g).filter((tag) => !tag.endsWith("code"));

function elementsOf(xml) {
  const elements = [];
  const parser = new SaxesParser();
  parser.on("opentag", ({ name, attributes }) => elements.push({ tag: name, ...attributes }));
  parser.write(xml).close();
  return elements;
}

test("no name adds or removes an element, in any format", () => {
  const shapes = (answer) => [
    tagsOf(render(answer, "html")),
    tagsOf(marked(render(answer, "markdown"))),
    elementsOf(render(answer, "junit")).map(({ tag }) => tag),
  ];
  const plain = shapes(reportOn("plain"));
  fc.assert(
    fc.property(names, (name) => void expect(shapes(reportOn(name))).toEqual(plain)),
    { seed: 6, numRuns: 120, examples: [["a\\|<b>"]] },
  );
});

test("under a gate, JUnit fails what is not as expected, and skips what is known to fail", () => {
  const failing = { errors: [refusal("strings", "tf.AsString")] };
  const answer = report([
    job({ name: "a <known>", ...failing }),
    job({ name: "b", ...failing }),
    job({ name: "c" }),
    job({ name: "d" }),
    job({ name: "e", errors: [refusal("infrastructure")] }),
  ]);
  const gate = gateOf(
    answer.models,
    new Map(Object.entries({ "a <known>": ["strings"], b: [], c: ["strings"], d: [], f: [] })),
  );
  const elements = elementsOf(render({ ...answer, gate }, "junit"));
  expect(elements[1]).toMatchObject({ tests: "6", failures: "3", errors: "1", skipped: "1" });
  expect(
    elements
      .slice(4)
      .map(({ tag, name }) => name ?? tag)
      .join(),
  ).toBe("a <known>,skipped,b,failure,c,failure,d,e,error,f,failure");
});

test("Markdown fits in a comment whatever the zoo, and HTML has every model", () => {
  const long = "&".repeat(900);
  const answer = report(
    Array.from({ length: 500 }, (_, i) =>
      job({ name: `${i}${long}`, errors: [refusal("custom-op", `${i}${long}`, long)] }),
    ),
  );
  expect(render(answer, "markdown").length).toBeLessThan(65_536);
  expect(render(answer, "html").match(/<code>j-\d+/g)).toHaveLength(500);
});
