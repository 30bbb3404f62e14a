import { readFileSync } from "node:fs";
import { PassmillClient } from "@passmill/api/client";
import { expect } from "vitest";
import { model } from "../../../cli/test/harness.js";
import { graphWith } from "./models.js";
import { button, download, drop, link, modelNames, status, submitBatch, test, textOf, textsOf } from "./visit.js";

const [WRITER, READER] = ["writer-0123456789abcdef", "reader-0123456789abcdef"];

async function enter(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

test("a token opens the data, the events and the downloads, and is never in a URL", async ({ sandbox, visit }) => {
  sandbox.env = { PASSMILL_TOKEN: WRITER, PASSMILL_READ_TOKEN: READER };
  sandbox.write({ "zoo/m.mlir": model() });
  const farm = await sandbox.serve("--no-worker");
  const page = await visit(farm, `/batches/${await submitBatch(sandbox, farm, "zoo")}/models`);
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  page.on("framenavigated", (frame) => urls.push(frame.url()));

  await enter(page, "not-the-right-one");
  await textOf(page.getByRole("alert")).toBe("The server does not know that token.");
  const events = page.waitForResponse(/\/events/);
  await enter(page, READER);
  expect((await events).status()).toBe(200);
  await sandbox.worker(farm.redis);
  await textOf(status(page)).toBe("Succeeded");

  await page.reload();
  await link(page, "m").click();
  expect(readFileSync((await download(page, page.getByRole("button", { name: /^\.mlir/ }))).path, "utf8")).toContain(
    "stablehlo.add",
  );
  expect(await page.getByRole("button", { name: /Compile/ }).count()).toBe(0);
  await drop(page, sandbox.at("zoo/m.mlir"));
  await textOf(page.getByRole("alert")).toBe("This token can only read.");
  await page.keyboard.press("Escape");

  await button(page, "Forget the token").click();
  expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(READER);
  await enter(page, WRITER);
  await button(page, "Compile again").waitFor();
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(WRITER);
  expect(urls.filter((url) => url.includes("0123456789abcdef"))).toEqual([]);
});

test("hostile names of models, nodes, ops, functions and labels stay text", async ({ sandbox, visit }) => {
  const markup = "<img src=x onerror=alert(1)><script>alert(2)</script>";
  const name = `${markup} "'&amp; ../#?%2F \u202e${"w".repeat(400)}`;
  sandbox.write({
    "graph.pbtxt": graphWith("Frobnicate", markup),
    "text.mlir": model().replace("@unused", `@"${markup}"`),
  });
  const farm = await sandbox.serve();
  const client = new PassmillClient(farm.url);
  const sent = await Promise.all(
    ["graph.pbtxt", "text.mlir"].map((file) => client.submit(readFileSync(sandbox.at(file)))),
  );
  const [failing, fine] = sent.map(({ label, input: { kind, digest } }) => ({ name, label, input: { kind, digest } }));
  const [a, b] = [
    await client.submitBatch({ jobs: [fine], labels: { branch: markup } }),
    await client.submitBatch({ jobs: [failing], labels: { branch: markup } }),
  ];
  for (const { jobs } of [a, b]) await client.finished(jobs[0]);

  const views = {
    "/batches": markup,
    [`/batches/${b.id}`]: name,
    [`/batches/${b.id}/models?q=${encodeURIComponent(markup)}`]: name,
    [`/compare?before=${a.id}&after=${b.id}`]: name,
    [`/compare/${a.jobs[0]}/${b.jobs[0]}`]: name,
    "/jobs": name,
    [`/jobs/${b.jobs[0]}`]: `At${markup}`,
    [`/jobs/${a.jobs[0]}/passes/0?function=${encodeURIComponent(markup)}`]: `func.func private @"${markup}"`,
  };
  for (const width of [1400, 390]) {
    const page = await visit(farm, "/", { viewport: { width, height: 900 } });
    for (const [view, text] of Object.entries(views)) {
      await page.goto(`${farm.url}/#${view}`);
      await page.reload();
      await expect.poll(() => page.locator("main").textContent(), { message: view }).toContain(text);
      expect(await page.locator("main img, main script").count()).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBe(width);
    }
  }
  const page = await visit(farm, `/jobs/${a.jobs[0]}`);
  await link(page, "History").click();
  await expect.poll(() => modelNames(page).allTextContents()).toEqual([name, name]);
});

test("passmill view shows local runs, and says what needs a farm", async ({ sandbox, visit }) => {
  sandbox.write({ "zoo/fine.mlir": model({ weights: 4000 }), "zoo/custom.pbtxt": graphWith("Quux") });
  await sandbox.run(["compile", "zoo", "-o", "out"]);
  const page = await visit(await sandbox.view(), "/", { colorScheme: "dark" });
  await page.getByRole("link", { name: /^b-/ }).click();
  await textsOf(page.locator(".blockers .id")).toEqual(["custom-op tf.Quux"]);
  expect(await button(page, "Retry failures").count()).toBe(0);

  await link(page, "fine").click();
  const { path } = await download(page, page.getByRole("button", { name: /^\.mlir/ }));
  expect(readFileSync(path, "utf8")).toBe(readFileSync(sandbox.at("out/fine.mlir"), "utf8"));
  await page.getByRole("link", { name: /^Passes/ }).click();
  await page.locator(".line.removed").first().waitFor();

  await link(page, "Farm").click();
  await page.getByText("This server only shows a store").waitFor();

  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await ground();
  await page.getByRole("button", { name: /Switch to dark/ }).click();
  expect(await ground()).toBe(dark);
  await page.getByRole("button", { name: /Switch to light/ }).click();
  await page.reload();
  expect(await ground()).not.toBe(dark);
});
