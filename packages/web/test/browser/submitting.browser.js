import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassmillClient } from "@passmill/api/client";
import { expect } from "vitest";
import { BROKEN, model, ROOT } from "../../../cli/test/harness.js";
import { graph, input, node, type } from "../../../cli/test/text-graphs.js";
import { button, download, drop, link, status, test, textOf, textsOf } from "./visit.js";

const COUNTER = join(ROOT, "packages/importer/test/models/counter");

test("a dropped file, folder or archive compiles to what the command writes", async ({ sandbox, visit }) => {
  sandbox.write({ "plain.mlir": model({ weights: 4000 }) });
  cpSync(COUNTER, sandbox.at("my café"), { recursive: true });
  // More than a browser lists at once.
  sandbox.write(Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`my café/note${i}.txt`, ""])));
  await sandbox.spawn("tar", ["-czf", "packed.tar.gz", "my café"]).ended;
  await sandbox.run(["compile", "plain.mlir", "my café", "-o", "out"]);
  const page = await visit(await sandbox.serve());
  await page.getByText("No batches yet").waitFor();

  for (const [dropped, name, output] of [
    ["plain.mlir", "plain", "plain"],
    ["my café", "my café", "my café"],
    ["packed.tar.gz", "packed", "my café"],
  ]) {
    await drop(page, sandbox.at(dropped));
    await textOf(page.locator("h1")).toBe(name);
    await textOf(status(page)).toBe("Succeeded");
    const file = await download(page, page.getByRole("button", { name: /^\.mlir/ }));
    expect(file.name).toBe(`${name}.mlir`);
    expect(readFileSync(file.path, "utf8")).toBe(readFileSync(sandbox.at("out", `${output}.mlir`), "utf8"));
  }
});

test("the dialog takes options and a folder of several models, and says what it cannot send", async ({
  sandbox,
  visit,
}) => {
  sandbox.write({ "zoo/good.mlir": model(), "zoo/bad.mlir": BROKEN, "zoo/notes.txt": "", "docs/notes.txt": "" });
  sandbox.write({ "large.mlir": model({ weights: 200_000 }), "empty.mlir": "" });
  cpSync(COUNTER, sandbox.at("zoo/counter"), { recursive: true });
  const farm = await sandbox.serve("--max-upload", "1M");
  const page = await visit(farm);
  await button(page, "Compile a model").click();
  const alert = page.getByRole("alert");

  await page.getByLabel("Choose a folder").setInputFiles(sandbox.at("docs"));
  await textOf(alert).toContain("holds no SavedModel");
  await page.getByLabel("Choose files").setInputFiles(sandbox.at("large.mlir"));
  await textOf(alert).toContain("takes models of up to 1.0 MB");
  await page.getByLabel("Choose files").setInputFiles(sandbox.at("empty.mlir"));
  await textOf(alert).toContain("empty");

  await page.getByText("Options").click();
  await page.getByLabel("--target").selectOption("mhlo");
  await page.getByLabel("Choose a folder").setInputFiles(sandbox.at("zoo"));
  await expect
    .poll(async () => (await page.locator(".sendings li").allInnerTexts()).sort())
    .toEqual(["zoo/bad\nFailed", "zoo/counter\nSucceeded", "zoo/good\nSucceeded"]);
  const { jobs } = await new PassmillClient(farm.url).jobs();
  expect(jobs.map(({ options }) => options.target)).toEqual(["mhlo", "mhlo", "mhlo"]);

  await link(page, "zoo/bad").click();
  await textOf(page.locator(".diagnostic")).toMatch(/%missing is not defined[\s\S]*\^[\s\S]*zoo\/bad.mlir:2:10/);
});

test("a failed job shows its causes in the IR, and compiles with its remedy's flags", async ({ sandbox, visit }) => {
  const jpeg = graph(
    input("file", [], "STRING"),
    node("image", "DecodeJpeg", ["file"], { channels: "i: 3" }),
    node("real", "Cast", ["image"], { SrcT: type("UINT8"), DstT: type("FLOAT") }),
  );
  sandbox.write({ "jpeg.pbtxt": jpeg });
  const page = await visit(await sandbox.serve());
  await drop(page, sandbox.at("jpeg.pbtxt"));
  await textsOf(page.locator(".diagnostic strong")).toEqual(["strings", "host-op", "cut"]);

  await link(page, "Show in the IR").click();
  await textOf(page.locator(".row.current .match")).toBe("tf.DecodeJpeg");
  await page.goBack();

  await button(page, "Try these flags").click();
  expect(await page.getByLabel("--inputs").inputValue()).toBe("image:0[-1,-1,3]");
  await button(page, "Compile").click();
  await textOf(status(page)).toBe("Succeeded");
});
