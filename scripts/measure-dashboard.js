// Measures the dashboard in Chromium on a batch of 10,000 models and a diff of 100,000 lines.
//
//   node scripts/measure-dashboard.js [DIR]
//
// With DIR, the store is kept there, and made only if it is missing.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { BROKEN, model, Sandbox } from "../packages/cli/test/harness.js";
import { launchChromium } from "../packages/web/test/browser/chromium.js";

const MODELS = 10_000;
const OPS = 50_000;
const FRAMES = 90;

const sandbox = new Sandbox();
const store = process.argv[2] ? resolve(process.argv[2]) : sandbox.at("store");
const report = (title, figure) => console.log(`${title.padEnd(44)} ${figure}`);

async function fillStore() {
  sandbox.write({ "long.mlir": model({ additions: OPS }) });
  for (let seed = 0; seed < MODELS; seed++) {
    sandbox.write({ [`zoo/model_${seed}.mlir`]: seed % 10 ? model({ seed, additions: 1 + (seed % 17) }) : BROKEN });
  }
  for (const input of ["long.mlir", "zoo"]) await sandbox.run(["compile", input, "-o", "out", "--store", store]);
}

async function time(title, action) {
  const start = performance.now();
  await action();
  report(title, `${Math.round(performance.now() - start)} ms`);
}

/** Scrolls at every frame, and reports the times between frames. */
async function scroll(page, title, selector, pixels) {
  const gaps = await page.locator(selector).evaluate(
    async (view, [pixels, frames]) => {
      const times = [];
      while (times.length <= frames) {
        times.push(await new Promise(requestAnimationFrame));
        view.scrollTop += pixels;
      }
      return times
        .slice(1)
        .map((time, i) => time - times[i])
        .sort((a, b) => a - b);
    },
    [pixels, FRAMES],
  );
  const [median, high] = [0.5, 0.95].map((share) => Math.round(gaps[Math.floor(share * FRAMES)]));
  report(title, `${median} ms a frame; ${high} ms at the 95th percentile`);
}

const browser = await launchChromium();
try {
  if (!existsSync(join(store, "batches"))) await fillStore();
  const { url } = await sandbox.view("--store", store);
  const ask = async (path) => (await fetch(`${url}/v1/${path}`)).json();
  const [zoo, long] = (await ask("batches")).batches;
  const [job] = (await ask(`batches/${long.id}`)).jobs;
  const { index } = (await ask(`jobs/${job}/passes`)).passes.find(({ name }) => name === "xla-legalize-tf");
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  // Polled at every frame: a locator's own waits back off to half a second.
  const shown = (selector, text = "") =>
    page.waitForFunction(
      ([selector, text]) => document.querySelector(selector)?.textContent.includes(text),
      [selector, text],
    );

  for (const state of ["first", "again"]) {
    await page.goto("about:blank");
    await time(`open ${zoo.counts.total} models, ${state}`, async () => {
      await page.goto(`${url}/#/batches/${zoo.id}/models`);
      await shown(".model");
    });
  }
  await time("sort them", async () => {
    await page.locator("th button", { hasText: "Outcome" }).dispatchEvent("click");
    await shown("th[aria-sort]");
  });
  await scroll(page, "scroll them", "html", 100);
  await time("search them", async () => {
    await page.getByRole("searchbox").fill("model_9999");
    await shown("output", "1 of");
  });

  await time("open the diff", async () => {
    await page.goto(`${url}/#/jobs/${job}/passes/${index}`);
    await shown(".line");
  });
  const [{ duration }] = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .filter(({ name }) => name.endsWith("/diff"))
      .map(({ duration }) => ({ duration })),
  );
  report("  of which the server's answer", `${Math.round(duration)} ms`);
  report("  its lines", (await page.locator(".unit").first().innerText()).replaceAll("\n", " "));
  await scroll(page, "scroll it", ".code", 100);
  await scroll(page, "drag its scroll bar", ".code", 15_000);
  await time("search it", async () => {
    await page.getByLabel("Search the IR").fill("%49000");
    await shown(".row.current");
  });
} finally {
  await browser.close();
  await sandbox.remove();
}
