// Gives each test a sandbox and pages. A test fails if a page throws, breaks its policy, or asks another server.

import { test as base, expect } from "vitest";
import { Sandbox } from "../../../cli/test/harness.js";
import { launchChromium } from "./chromium.js";

export const test = base
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  .extend("browser", { scope: "file" }, async ({}, { onCleanup }) => {
    const browser = await launchChromium();
    onCleanup(() => browser.close());
    return browser;
  })
  // biome-ignore lint/correctness/noEmptyPattern: as above
  .extend("sandbox", ({}, { onCleanup }) => {
    const sandbox = new Sandbox();
    onCleanup(() => sandbox.remove());
    return sandbox;
  })
  .extend("visit", ({ browser }, { onCleanup }) => {
    const [pages, faults] = [[], []];
    onCleanup(async () => {
      await Promise.all(pages.map((page) => page.close()));
      expect(faults).toEqual([]);
    });
    return async (server, view = "/", settings = {}) => {
      const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, locale: "en-US", ...settings });
      pages.push(page);
      page.setDefaultTimeout(45_000);
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
      page.on("request", (request) => new URL(request.url()).origin === server.url || faults.push(request.url()));
      page.on("console", (message) => {
        // The browser also logs each refusal by the server, which some tests ask for.
        if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
      });
      await page.goto(`${server.url}/#${view}`);
      return page;
    };
  });

/** Polls the text of the one element, or the texts of all. */
export const textOf = (locator) => expect.poll(() => locator.innerText());
export const textsOf = (locator) => expect.poll(() => locator.allInnerTexts());

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name, exact: true });
export const status = (page) => page.locator(".page-header .pill");
export const stat = (page, title) =>
  page.locator(".stat", { has: page.locator(`dt:text-is("${title}")`) }).locator(".value");
export const modelNames = (page) => page.locator("table[aria-rowcount] .model");

/** Submits the sandbox's folder, and returns the batch's id. */
export async function submitBatch(sandbox, farm, folder, ...flags) {
  const { stdout, stderr } = await sandbox.run(["compile", folder, "--server", farm.url, "--detach", ...flags]);
  expect(stdout, stderr).toMatch(/^b-/);
  return stdout.trim();
}

/** Drags files or folders from the disk onto the page, as a user's file manager does. */
export async function drop(page, ...files) {
  await page.locator("main").waitFor();
  const session = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", {
      type,
      x: 30,
      y: 500,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  }
}

export async function download(page, control) {
  const [file] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return { name: file.suggestedFilename(), path: await file.path() };
}
