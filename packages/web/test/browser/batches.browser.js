import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { BROKEN, model } from "../../../cli/test/harness.js";
import { graphWith } from "./models.js";
import { button, download, link, modelNames, stat, status, submitBatch, test, textOf, textsOf } from "./visit.js";

const ZOO = {
  "zoo/small.mlir": model(),
  "zoo/large.mlir": model({ additions: 12 }),
  "zoo/one.pbtxt": graphWith("Frobnicate"),
  "zoo/two.pbtxt": graphWith("Frobnicate", "other"),
  "zoo/three.pbtxt": graphWith("Quux"),
  "zoo/broken.mlir": BROKEN,
};

test("a batch is watched from the queue to its report, with no reload", async ({ sandbox, visit }) => {
  sandbox.write(ZOO);
  const farm = await sandbox.serve("--no-worker");
  const [list, queue] = [await visit(farm), await visit(farm, "/farm")];
  await queue.getByText("No worker is running").waitFor();
  const id = await submitBatch(sandbox, farm, "zoo", "--label", "branch=main");
  await textOf(stat(queue, "Waiting")).toBe("6");
  await textOf(list.getByRole("row", { name: id })).toMatch(/Queued\s+branch main\s+0 of 6/);
  const page = await visit(farm, `/batches/${id}`);
  await textOf(page.locator(".live")).toContain("0 of 6 finished");

  const worker = await sandbox.worker(farm.redis);
  await textOf(status(page)).toBe("Failed");
  await textOf(stat(page, "Compiled")).toBe("2");
  await textOf(list.getByRole("row", { name: id })).toMatch(/Failed\s+branch main\s+2 of 6/);
  await textOf(stat(queue, "Waiting")).toBe("0");
  await textOf(queue.getByRole("table", { name: "Workers" })).toMatch(/pid \d+\s+1\s+Idle/);
  await worker.stop();

  await textsOf(page.locator(".funnel li > .numeric:nth-child(3)")).toEqual(["6", "5", "5", "5", "2"]);
  await textsOf(page.locator(".blockers .id")).toEqual(["custom-op tf.Frobnicate", "custom-op tf.Quux", "syntax"]);
  await textsOf(page.locator(".blockers strong")).toEqual(["2", "1", "0"]);
  expect(readFileSync((await download(page, button(page, "Report"))).path, "utf8")).toContain("tf.Frobnicate");

  await button(page, "Retry failures").click();
  await page.getByText(`A retry of ${id}`).waitFor();
  await textOf(page.getByRole("link", { name: /^Models/ })).toBe("Models 4");
});

test("models are filtered, searched and sorted, and the URL keeps the view", async ({ sandbox, visit }) => {
  sandbox.write(ZOO);
  const farm = await sandbox.serve();
  const page = await visit(farm, `/batches/${await submitBatch(sandbox, farm, "zoo")}`);
  await textOf(status(page)).toBe("Failed");
  await link(page, "−1").click();
  await textsOf(modelNames(page)).toEqual(["broken"]);
  await page.goBack();
  await page.locator(".blockers .id").first().click();
  await textsOf(modelNames(page)).toEqual(["one", "two"]);
  await page.getByTitle("Remove this filter").click();

  await page.keyboard.press("/");
  await page.keyboard.type("QUUX");
  await textsOf(modelNames(page)).toEqual(["three"]);
  await page.keyboard.type("x");
  await page.getByText("No model matches").waitFor();
  await page.getByRole("searchbox").clear();
  await expect.poll(() => modelNames(page).count()).toBe(6);

  await page.getByRole("button", { name: /^Compiled/ }).click();
  await button(page, "Ops out").click();
  await textsOf(modelNames(page)).toEqual(["large", "small"]);
  await button(page, "Ops out").click();
  await page.reload();
  await textsOf(modelNames(page)).toEqual(["small", "large"]);
  await link(page, "small").press("ArrowDown");
  await page.keyboard.press("Enter");
  await textOf(page.locator("h1")).toBe("large");
});

test("a batch and a job are cancelled, and a page outlives a restart of the server", async ({ sandbox, visit }) => {
  sandbox.write(ZOO);
  const farm = await sandbox.serve("--no-worker");
  const page = await visit(farm, `/batches/${await submitBatch(sandbox, farm, "zoo")}/models`);
  await link(page, "small").click();
  await page.getByText("Waiting for a worker").waitFor();
  await button(page, "Cancel").click();
  await textOf(status(page)).toBe("Cancelled");
  await page.goBack();
  await textOf(page.locator(".live")).toContain("1 of 6 finished");

  await farm.stop();
  await page.getByText("This may be out of date").first().waitFor();
  expect(await modelNames(page).count()).toBe(6);
  await sandbox.serve("--no-worker", "--port", new URL(farm.url).port);
  await expect.poll(() => page.getByRole("alert").count()).toBe(0);

  await button(page, "Cancel").click();
  await button(page, "Cancel the unfinished jobs").click();
  await textOf(status(page)).toBe("Cancelled");
  await page.getByRole("button", { name: "Cancelled 6" }).waitFor();
});

test("two batches are compared, down to the line that differs", async ({ sandbox, visit }) => {
  const [fine, changed, failing] = ["Relu", "Neg", "Quux"].map((op) => graphWith(op));
  sandbox.write({ "a/same.pbtxt": fine, "a/breaks.pbtxt": fine, "a/mends.pbtxt": failing, "a/moves.pbtxt": fine });
  sandbox.write({ "b/same.pbtxt": fine, "b/breaks.pbtxt": failing, "b/mends.pbtxt": fine, "b/moves.pbtxt": changed });
  const farm = await sandbox.serve();
  const [before, after] = [await submitBatch(sandbox, farm, "a"), await submitBatch(sandbox, farm, "b")];
  const page = await visit(farm);
  await textsOf(page.locator("td .status")).toEqual(["Failed", "Failed"]);
  for (const id of [after, before]) await page.getByLabel(`Choose ${id}`).check();
  await button(page, "Compare").click();

  await textsOf(modelNames(page)).toEqual(["breaks", "mends", "moves"]);
  await textsOf(page.locator("td .pill")).toEqual(["Broke", "Fixed", "Output changed"]);
  await button(page, "Swap the two").click();
  await textsOf(modelNames(page)).toEqual(["mends", "breaks", "moves"]);
  await link(page, "Compare").click();
  await expect.poll(() => page.url()).toContain(`before=${before}&after=${after}`);

  await link(page, "moves").click();
  await textsOf(page.locator(".removed .edit")).toEqual(["Relu"]);
  await textsOf(page.locator(".added .edit")).toEqual(["Neg"]);
});
