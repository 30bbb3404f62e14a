import { PassmillClient } from "@passmill/api/client";
import { expect, onTestFinished, test } from "vitest";
import { Seaweed } from "../../../store/test/s3/seaweed.js";
import { model, PRUNE, Sandbox, until } from "../harness.js";

const store = ["--store", "s3://farm"];
const submit = (client, seed) => client.submit(Buffer.from(model({ seed })), { pipeline: PRUNE });

test("in an outage of S3 requests are refused and jobs wait; afterwards all goes on", async () => {
  const [weed, box] = [new Seaweed(), new Sandbox()];
  onTestFinished(() => Promise.all([box.remove(), weed.remove()]));
  await Promise.all([weed.start(), box.redis()]);
  box.env = weed.env;
  const server = await box.serve("--no-worker", "--redis", box.redisUrl, ...store);
  const client = new PassmillClient(server.url);
  const worker = await box.worker(box.redisUrl, ...store);
  worker.child.kill("SIGSTOP");
  const accepted = await submit(client, 1);

  await weed.kill();
  worker.child.kill("SIGCONT");
  await expect(submit(client, 2)).rejects.toMatchObject({ problem: { status: 503, code: "store-unavailable" } });
  box.write({ "model.mlir": model() });
  const local = await box.run(["compile", "model.mlir", "-o", "out", ...store]);
  expect(local).toMatchObject({ status: 2, stderr: expect.stringContaining("is unavailable") });
  expect(local.stderr).not.toContain("    at ");
  // More than the attempts that a job has for other faults.
  await until(() => worker.output.stdout.split(accepted.id).length > 4);

  await weed.start();
  for (const { id } of [accepted, await submit(client, 3)])
    expect((await client.finished(id)).status).toBe("succeeded");
  const printed = JSON.stringify([local, worker.output, server.output]);
  for (const secret of [weed.env.AWS_ACCESS_KEY_ID, weed.env.AWS_SECRET_ACCESS_KEY])
    expect(printed).not.toContain(secret);
});
