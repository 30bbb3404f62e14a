import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from "diff";

export interface DiffSide {
  readonly file: string;
  readonly text: string;
}

/** Past this many moved lines, finding the shortest diff takes seconds. The text is then shown as replaced. */
const MAX_EDIT_LENGTH = 8000;

/** Empty if the texts are the same. */
export function unifiedDiff(before: DiffSide, after: DiffSide, maxEditLength = MAX_EDIT_LENGTH): string {
  if (before.text === after.text) return "";
  const settings = { context: 3, maxEditLength };
  const shortest =
    before.text &&
    after.text &&
    structuredPatch(before.file, after.file, before.text, after.text, undefined, undefined, settings);
  if (shortest) return formatPatch(shortest, FILE_HEADERS_ONLY);
  const [old, now] = [before.text, after.text].map((text) => text.split("\n").slice(0, -1));
  const lines = [...old.map((line) => `-${line}`), ...now.map((line) => `+${line}`)];
  const hunks = [{ oldStart: 1, oldLines: old.length, newStart: 1, newLines: now.length, lines }];
  const names = { oldFileName: before.file, newFileName: after.file, oldHeader: undefined, newHeader: undefined };
  return formatPatch({ ...names, hunks }, FILE_HEADERS_ONLY);
}
