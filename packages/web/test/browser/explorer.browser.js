import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PassmillClient } from "@passmill/api/client";
import { expect } from "vitest";
import { model, ROOT } from "../../../cli/test/harness.js";
import { button, link, test, textOf, textsOf } from "./visit.js";

const CONVNET = readFileSync(join(ROOT, "examples/convnet.mlir"));

async function compiled(sandbox, text, options = {}) {
  const farm = await sandbox.serve();
  const client = new PassmillClient(farm.url);
  const { id } = await client.finished((await client.submit(Buffer.from(text), options)).id);
  return { farm, client, id, passes: await client.passes(id) };
}

const heading = (page) => page.locator(".pass-summary h2");
const linesOf = (page, kind) => expect.poll(() => page.locator(`.line${kind} code`).allTextContents());
const TALL = { viewport: { width: 1400, height: 4000 } };

test("the arrow keys step through the passes that changed, and each shows the server's diff", async ({
  sandbox,
  visit,
}) => {
  const { farm, client, id, passes } = await compiled(sandbox, CONVNET);
  const changed = passes.filter((pass) => pass.changed);
  expect(changed.length).toBeLessThan(passes.length);
  const page = await visit(farm, `/jobs/${id}/passes/0`, TALL);
  await textsOf(page.locator(".pass-list .name")).toEqual(changed.map(({ name }) => name));

  for (const { index, name } of changed) {
    await textOf(heading(page)).toContain(`${index} ${name}`);
    expect(page.url()).toMatch(new RegExp(`/passes/${index}$`));
    const lines = (await client.passDiff(id, index)).split("\n").filter((line) => !/^(---|\+\+\+) /.test(line));
    for (const [kind, sign] of [
      [".removed", "-"],
      [".added", "+"],
    ]) {
      await linesOf(page, kind).toEqual(lines.filter((line) => line[0] === sign).map((line) => line.slice(1)));
    }
    await page.keyboard.press("ArrowRight");
  }
  await page.keyboard.press("ArrowUp");
  await textOf(heading(page)).toContain(changed.at(-2).name);

  await page.getByLabel("Show unchanged passes").click();
  await textsOf(page.locator(".pass-list .name")).toEqual(passes.map(({ name }) => name));
  await page.keyboard.press("ArrowRight");
  await textOf(heading(page)).toContain(passes[changed.at(-2).index + 1].name);
  await page.getByRole("region", { name: "IR" }).press("ArrowLeft");
  await textOf(heading(page)).toContain(changed.at(-2).name);
  await page.locator(".code:focus").waitFor();
  await page.locator(".pass-list .unchanged").first().click();
  await page.getByText("This pass changed nothing").waitFor();

  await page.getByLabel("Find a pass or an op").fill("mhlo.convolution");
  await textsOf(page.locator(".pass-list .changed .name")).toEqual(["xla-legalize-tf", "hlo-legalize-to-stablehlo"]);
});

test("a function, a search, a line and the view are all in the URL", async ({ sandbox, visit }) => {
  const { farm, client, id } = await compiled(sandbox, CONVNET);
  const page = await visit(farm, `/jobs/${id}/passes/0`);
  await textsOf(page.locator(".code .unit strong")).toEqual(["module", "@block", "@main"]);
  await page.getByLabel("Function").selectOption("@block");
  await textsOf(page.locator(".code .unit strong")).toEqual(["@block"]);
  await button(page, "IR").click();
  const ir = (await client.passIr(id, 0, "block")).trimEnd().split("\n");
  await linesOf(page, "").toEqual(ir);

  await page.keyboard.press("/");
  await page.keyboard.type("nhwc");
  await textOf(page.locator(".search output")).toBe("1 of 2");
  await page.keyboard.press("Enter");
  await textOf(page.locator(".row.current")).toContain("tf.MaxPool");

  const copy = await visit(farm, new URL(page.url()).hash.slice(1));
  await linesOf(copy, "").toEqual(ir);
  await textOf(copy.locator(".search output")).toBe("2 of 2");
  const value = copy.locator(".row", { hasText: "tf.Relu" }).locator(".value").first();
  const name = await value.innerText();
  await value.click();
  await textsOf(copy.locator(".match")).toEqual([name, name]);
});

test("unchanged lines open, and a long function keeps only its visible rows in the page", async ({
  sandbox,
  visit,
}) => {
  const dead = '  %dead = "tf.Neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>\n';
  const text = model({ additions: 20_000 }).replace("  %15000 =", `${dead}$&`);
  const { farm, client, id } = await compiled(sandbox, text, { pipeline: "canonicalize" });
  const page = await visit(farm, `/jobs/${id}/passes/1?function=main`);
  await linesOf(page, ".removed").toEqual([expect.stringContaining("tf.Neg")]);
  await textsOf(page.locator(".gap")).toEqual(["14998 unchanged lines", "The rest is unchanged"]);

  await page.locator(".gap").last().click();
  await expect.poll(() => page.locator(".gap").count()).toBe(1);
  await page.getByRole("region", { name: "IR" }).press("End");
  const ir = (await client.passIr(id, 1, "main")).trimEnd().split("\n");
  await textOf(page.locator(`.line:has([data-line="b${ir.length - 1}@main"]) code`)).toBe(ir.at(-2));
  expect(await page.locator(".row").count()).toBeLessThan(80);

  await button(page, "Show unchanged lines").click();
  await page.keyboard.press("n");
  await textOf(page.locator(".row.current")).toContain("tf.Neg");
  await page.reload();
  await page.locator('[data-line="b14990@main"]').waitFor();
  await textOf(page.locator(".row.current")).toContain("tf.Neg");
  await button(page, "Unified").click();
  await expect.poll(() => page.locator('[data-line="a14990@main"]').count()).toBe(0);
  await textOf(page.locator(".row.current")).toContain("tf.Neg");
});

test("wrapped lines fit their rows, at any width", async ({ sandbox, visit }) => {
  const { farm, id, passes } = await compiled(sandbox, CONVNET);
  const page = await visit(farm, `/jobs/${id}/passes/${passes.find(({ name }) => name === "xla-legalize-tf").index}`);
  const misfits = () =>
    page.locator(".row:has(code)").evaluateAll((rows) => {
      const fits = (row) => {
        const codes = [...row.querySelectorAll("code")];
        return (
          Math.max(...codes.map((code) => code.offsetHeight)) === row.offsetHeight &&
          codes.every((code) => code.scrollWidth <= code.clientWidth)
        );
      };
      return rows.length ? rows.filter((row) => !fits(row)).map((row) => row.textContent) : ["no rows"];
    });
  for (const width of [1400, 911, 390]) {
    await page.setViewportSize({ width, height: 900 });
    await expect.poll(misfits).toEqual([]);
  }
});

test("a job's overview has its timeline and dialects, which lead to the passes", async ({ sandbox, visit }) => {
  const { farm, id, passes } = await compiled(sandbox, CONVNET, { record: false });
  const page = await visit(farm, `/jobs/${id}`);
  await expect.poll(() => page.locator(".track a").count()).toBe(passes.length);
  const chart = page.getByRole("region", { name: "Ops by dialect" });
  await textsOf(chart.getByRole("listitem")).toEqual(["stablehlo", "tf", "mhlo", "func"]);
  await chart.locator(".recharts-bar-rectangle path").first().hover();
  const counts = (await chart.locator(".recharts-tooltip-item-value").allInnerTexts()).map(Number);
  const index = Number.parseInt(await chart.locator(".recharts-tooltip-label").innerText(), 10);
  expect(counts.reduce((sum, count) => sum + count)).toBe(passes[index].opsAfter);
  await page.mouse.down();
  await page.mouse.up();
  await textOf(heading(page)).toContain(`${index} ${passes[index].name}`);
  await textOf(page.getByRole("alert")).toContain("recording off");

  await page.goto(`${farm.url}/#/jobs/${id}/passes/999`);
  await link(page, `It has passes 0 to ${passes.length - 1}`).waitFor();
  await page.goto(`${farm.url}/#/jobs/j-none`);
  await textOf(page.getByRole("alert")).toContain("There is no such job");
});
