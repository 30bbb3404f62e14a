/** `--verify-diagnostics`: comments such as `// expected-error @+1 {{text}}` against what was reported. */

import { type Diagnostic, filePosition, type Source } from "@passmill/ir";

const EXPECTATION = /expected-(error|warning|remark|note)(-re)? *(?:@([-+]\d+|above|below|unknown))? *\{\{(.*)\}\}/;

/** One error for each diagnostic that was not expected, and for each expectation that was not met. */
export function unmetExpectations(source: Source, diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const start = source.locate(0);
  const lines = Buffer.from(source.text, "latin1").toString().split("\n");
  const found = lines.map((line) => EXPECTATION.exec(line));
  const unmatched = new Set(diagnostics);
  const problems: Diagnostic[] = [];
  found.forEach((match, index) => {
    if (!match) return;
    const [, severity, isPattern, place = "+0", text] = match;
    const direction = place === "above" ? -1 : place === "below" ? 1 : 0;
    let target = index + (direction || Number(place));
    while (direction && found[target]) target += direction;
    const says = (message: string): boolean => (isPattern ? patternOf(text).test(message) : message.includes(text));
    const matches = diagnostics.filter((it) => {
      const line = filePosition(it.location)?.line;
      return (
        it.severity === severity && (place === "unknown" ? !line : line === start.line + target) && says(it.message)
      );
    });
    for (const diagnostic of matches) unmatched.delete(diagnostic);
    if (matches.length) return;
    const location = { ...start, line: start.line + index, column: match.index + 1 };
    const message = `expected ${severity} "${text}" was not produced`;
    problems.push(source.withExcerpt({ severity: "error", code: "unmet-expectation", message, location }));
  });
  const unexpected = [...unmatched].map(
    (it): Diagnostic => ({ ...it, severity: "error", message: `unexpected ${it.severity}: ${it.message}` }),
  );
  return [...unexpected, ...problems];
}

/** Literal text with regular expressions in `{{...}}`. One that does not compile matches nothing. */
function patternOf(text: string): RegExp {
  const parts = text.split(/\{\{(.*?)\}\}/);
  try {
    return new RegExp(parts.map((part, i) => (i % 2 ? `(?:${part})` : part.replace(/\W/g, "\\$&"))).join(""));
  } catch {
    return /(?!)/;
  }
}
