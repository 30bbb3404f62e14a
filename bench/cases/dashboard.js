// The dashboard in Chromium: from asking for a view in a new tab until it is drawn with its data.

import { launchChromium } from "../../packages/web/test/browser/chromium.js";
import { along, LEGALIZE } from "./axes.js";
import { served } from "./rest.js";

const browserOf = (workshop) =>
  workshop.once(["browser"], async () => {
    const browser = await launchChromium();
    workshop.onClose(() => browser.close());
    return browser;
  });

/** `ready` selects something that the view shows only once its data has come. */
const view = (name, axes, ready, placeOf) =>
  along(`dashboard/${name}`, axes, async (it, axis) => {
    const { url, before, after } = await served(it, axis);
    const page = await (await browserOf(it.workshop)).newPage();
    try {
      await it.time(async () => {
        await page.goto(`${url}/#/${placeOf(after, before)}`);
        await page.locator(ready).first().waitFor();
        await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
      });
    } finally {
      await page.close();
    }
  });

const ROW = "main table tbody td a";
const LINE = "main .line .text";

export const DASHBOARD_CASES = [
  ...view("batch", ["jobs"], ".funnel", ({ batch }) => `batches/${batch}`),
  ...view("models", ["jobs"], ROW, ({ batch }) => `batches/${batch}/models`),
  ...view("compare", ["jobs"], ROW, ({ batch }, before) => `compare?before=${before.batch}&after=${batch}`),
  ...view("list", ["jobs"], ROW, () => "jobs"),
  ...view("job", ["functions", "blockers"], ".timeline", ({ id }) => `jobs/${id}`),
  ...view("diff", ["ops", "functions"], LINE, ({ id }) => `jobs/${id}/passes/${LEGALIZE}`),
];
