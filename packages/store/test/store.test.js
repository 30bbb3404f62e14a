import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import {
  FolderStorage,
  isFinished,
  JOB_ID,
  JOB_STATUSES,
  newBatchId,
  newJobId,
  newJobIds,
  openStore,
  RECORD_VERSION,
  Store,
  StoreError,
} from "../src/index.ts";

let root;
let storage;
let store;

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "passmill-store-"));
  storage = new FolderStorage(root);
  store = new Store(storage);
});

afterEach(() => {
  vi.useRealTimers();
  rmSync(root, { recursive: true });
});

const files = () => readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
const record = (status, name = "model") => ({ version: RECORD_VERSION, id: newJobId(), name, status });
const ids = (jobs) => jobs.map(({ id }) => id);

async function* pieces(...parts) {
  for (const part of parts) {
    if (part instanceof Error) throw part;
    yield Buffer.from(part);
  }
}

describe("blobs", () => {
  test("a stream and its bytes have one address, and are kept once", async () => {
    const digest = `sha256:${createHash("sha256").update("abcdef").digest("hex")}`;
    expect(await store.blobs.putStream(pieces("abc", "def"))).toEqual({ digest, size: 6 });
    expect(await store.blobs.put(Buffer.from("abcdef"))).toEqual({ digest, size: 6 });
    expect(`${await store.blobs.read({ digest })}`).toBe("abcdef");
    expect(files()).toHaveLength(1);
  });

  test("a stream that breaks leaves nothing", async () => {
    await expect(store.blobs.putStream(pieces("abc", new Error("cut")))).rejects.toThrow("cut");
    expect(files()).toEqual([]);
  });

  test("damage, loss and a path in place of a digest are each named", async () => {
    const { digest } = await store.blobs.put(Buffer.from("abc"));
    const { path } = await store.blobs.checkOut(digest);
    writeFileSync(path, "abd");
    await expect(store.blobs.read({ digest })).rejects.toThrow("damaged");
    await store.blobs.put(Buffer.from("abc"));
    writeFileSync(path, "abde");
    await expect(store.blobs.checkOut(digest)).rejects.toThrow("damaged");
    await expect(store.blobs.read({ digest })).rejects.toThrow("lost");
    await expect(store.blobs.checkOut(digest)).rejects.toThrow("lost");
    await expect(store.blobs.read({ digest: "sha256:../../identity" })).rejects.toThrow("not a digest");
  });
});

describe("jobs", () => {
  test("ids are distinct and sort newest first, within a millisecond too", () => {
    const made = [...Array.from({ length: 20_000 }, newJobId), ...newJobIds(50_000), newJobId()];
    expect(made.every((id) => JOB_ID.test(id))).toBe(true);
    expect([...new Set(made)].sort().reverse()).toEqual(made);
  });

  test("a job passes through its states, and leaves one record and one index entry", async () => {
    const job = record("queued");
    await store.jobs.add(job);
    for (const status of ["running", "succeeded"]) {
      const moved = { ...job, status, startedAt: new Date().toISOString() };
      await store.jobs.update(moved);
      expect(await store.jobs.get(job.id)).toEqual(moved);
      expect((await store.jobs.page({}, 10)).jobs).toEqual([moved]);
    }
    expect(files()).toHaveLength(2);
  });

  test.each([false, true])("of racing results exactly one stands (durable: %s)", async (durable) => {
    const job = record("queued");
    await store.jobs.add(job);
    const statuses = ["cancelled", "succeeded", "running", "failed", "succeeded"];
    const racers = statuses.map((status, by) => openStore(root, { durable }).jobs.update({ ...job, status, by }));
    const answers = (await Promise.all(racers)).filter(({ status }) => status !== "running");
    const standing = await store.jobs.get(job.id);
    for (const answer of answers) expect(answer).toEqual(standing);
    expect(await store.jobs.update({ ...job, status: "running" })).toEqual(standing);
    expect(files()).toHaveLength(2);
  });

  test("pages cover every job once, newest first, across days", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const added = [];
    for (let i = 0; i < 23; i++) {
      vi.advanceTimersByTime(5 * 3600_000);
      added.unshift(record(i % 2 ? "failed" : "queued"));
      await store.jobs.add(added[0]);
    }
    const listed = [];
    let cursor;
    do {
      const page = await store.jobs.page({ cursor }, 5);
      listed.push(...page.jobs);
      cursor = page.next;
    } while (cursor);
    expect(ids(listed)).toEqual(ids(added));
    expect((await store.jobs.page({}, 23)).next).toBeUndefined();
  });

  test("a filter reads only the records that it returns", async () => {
    const jobs = Array.from({ length: 60 }, (_, i) => record(i % 20 ? "succeeded" : "failed", `zoo/m.${i % 30}`));
    for (const job of jobs) await store.jobs.add(job);
    const read = vi.spyOn(storage, "read");
    const cases = [
      [{ status: "failed" }, [40, 20, 0]],
      [{ name: "zoo/m.10" }, [40, 10]],
      [{ name: "zoo/m.10", status: "succeeded" }, [10]],
    ];
    for (const [filter, expected] of cases) {
      read.mockClear();
      expect((await store.jobs.page(filter, 50)).jobs).toEqual(expected.map((i) => jobs[i]));
      expect(read.mock.calls.filter(([key]) => key.startsWith("jobs/"))).toHaveLength(expected.length);
    }
  });

  test("what a crash leaves between two writes does not show", async () => {
    const job = record("queued");
    await store.jobs.add(job);
    vi.spyOn(storage, "link").mockRejectedValue(new Error("crash"));
    await expect(store.jobs.update({ ...job, status: "failed" })).rejects.toThrow("crash");
    expect((await store.jobs.page({}, 10)).jobs).toEqual([{ ...job, status: "failed" }]);
    expect((await store.jobs.page({ status: "queued" }, 10)).jobs).toEqual([]);
    expect(await store.jobs.openIds()).toEqual([job.id]);
  });

  test("every filter and page agrees with a plain list, whatever has become of batches and single jobs", async () => {
    const fate = fc.record({ name: fc.constantFrom("a", 'b"\n'), status: fc.constantFrom(...JOB_STATUSES) });
    const submissions = fc.array(fc.array(fate, { minLength: 1, maxLength: 45, size: "max" }), { maxLength: 3 });
    const filters = fc.record(
      { name: fc.constant("a"), status: fc.constantFrom(...JOB_STATUSES) },
      { requiredKeys: [] },
    );
    const property = fc.asyncProperty(submissions, filters, fc.boolean(), async (all, filter, isSwept) => {
      const { jobs, batches } = openStore(mkdtempSync(join(root, "run")));
      const expected = [];
      for (const fates of all) {
        const batch = fates.length > 1 ? newBatchId() : undefined;
        const queued = newJobIds(fates.length).map((id, i) => ({ ...record("queued", fates[i].name), id, batch }));
        await jobs.addAll(queued);
        for (const [i, { status }] of fates.entries()) {
          if (status !== "queued") await jobs.update({ ...queued[i], status });
          expected.unshift({ ...queued[i], status });
        }
        const { statuses } = await batches.stateOf({ id: batch, jobs: ids(queued) });
        expect([...statuses.values()]).toEqual(fates.map(({ status }) => status));
      }
      const open = expected.filter(({ status }) => !isFinished(status));
      expect(await jobs.openIds({ dryRun: !isSwept })).toEqual(ids(open).reverse());
      const listed = [];
      let cursor;
      do {
        const page = await jobs.page({ ...filter, cursor }, 7);
        listed.push(...page.jobs);
        cursor = page.next;
      } while (cursor);
      const matches = (job) => Object.entries(filter).every(([field, value]) => job[field] === value);
      expect(listed).toMatchObject(JSON.parse(JSON.stringify(expected.filter(matches))));
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });

  test("jobs that finish together share a file, and each has its own record, result and cache entry", async () => {
    const { jobs, blobs, cache } = openStore(root, { durable: true });
    const queued = newJobIds(40).map((id) => ({ ...record("queued"), id, batch: "b" }));
    await jobs.addAll(queued);
    const finish = async (job, by) => {
      const compilation = { result: await blobs.attach(Buffer.from(`${job.id} by ${by}`)) };
      return jobs.update({ ...job, status: "succeeded", cacheKey: `key${job.id}`, compilation });
    };
    await Promise.all(queued.flatMap((job) => [finish(job, "first"), finish(job, "second")]));
    for (const { id } of queued) {
      for (const { compilation } of [await jobs.get(id), await cache.get(`key${id}`)])
        expect(`${await blobs.read(compilation.result)}`).toBe(`${id} by first`);
    }
    expect(await jobs.openIds()).toEqual([]);
    const records = files().filter(({ name }) => name.endsWith(".jsonl"));
    expect(new Set(records.map(({ parentPath, name }) => statSync(join(parentPath, name)).ino)).size).toBe(5);
  });

  test("a blob inside a record is checked when it is read, and never shows in JSON", async () => {
    const job = record("queued");
    await store.jobs.add(job);
    const result = await store.blobs.attach(Buffer.from("the result"));
    await store.jobs.update({ ...job, status: "succeeded", cacheKey: "key", compilation: { result } });
    expect(JSON.stringify(await store.jobs.get(job.id))).not.toContain(btoa("the result"));
    const path = join(files()[0].parentPath, files()[0].name);
    writeFileSync(path, readFileSync(path, "utf8").replace(btoa("the result"), btoa("not result")));
    await expect(store.blobs.read((await store.jobs.get(job.id)).compilation.result)).rejects.toThrow("damaged");
    expect(await store.cache.get("key")).toBeUndefined();
  });

  test("a record of another version is refused, and an id that is a path finds nothing", async () => {
    const job = { ...record("failed"), version: RECORD_VERSION + 1 };
    await store.jobs.add(job);
    await expect(store.jobs.get(job.id)).rejects.toThrow(`version ${RECORD_VERSION + 1}`);
    expect(await store.jobs.get("../identity")).toBeUndefined();
  });
});

test("everyone who opens a store at once is given one identity", async () => {
  const identities = await Promise.all([1, 2, 3].map(() => openStore(root, { durable: true }).identity()));
  expect(new Set(identities).size).toBe(1);
  expect(await openStore(join(root, "other")).identity()).not.toBe(identities[0]);
});

test("a URL is not taken for a folder's name", () => {
  expect(() => openStore("gs://bucket")).toThrow(StoreError);
});
