// Every link in the manual leads to a file and a heading that exist, and the README lists every page.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";
import { ROOT } from "./harness.js";

const pagesIn = (folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));

function outline(page) {
  const links = [];
  const anchors = new Set();
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), "utf8")), ({ type, href, text }) => {
    if (type === "link" || type === "image") links.push(href);
    // GitHub's anchor for a heading.
    if (type === "heading")
      anchors.add(
        text
          .toLowerCase()
          .replaceAll(" ", "-")
          .replace(/[^\w-]/g, ""),
      );
  });
  return { links, anchors };
}

const PAGES = new Map([...pagesIn("."), ...pagesIn("docs")].map((page) => [page, outline(page)]));

test.each([...PAGES.keys()])("the links of %s lead somewhere", (page) => {
  const broken = PAGES.get(page).links.filter((link) => {
    if (URL.canParse(link)) return false;
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    return anchor ? !PAGES.get(target)?.anchors.has(anchor) : !existsSync(join(ROOT, target));
  });
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  const { links } = PAGES.get("README.md");
  expect(pagesIn("docs").filter((page) => !links.includes(page))).toEqual([]);
});
