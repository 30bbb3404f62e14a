// What every ObjectStorage promises.

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { digestOf, newJobId, RECORD_VERSION, Store, WrongDigest } from "../src/index.ts";
import { PART_BYTES } from "../src/s3.ts";

/** In pieces that share one buffer, as a producer's may. */
export async function* streamOf(bytes, failure) {
  const buffer = Buffer.alloc(1_000_003);
  for (let at = 0; at < bytes.length; at += buffer.length) yield buffer.subarray(0, bytes.copy(buffer, 0, at));
  if (failure) throw failure;
}

export async function keysOf(storage, folder, after) {
  const keys = [];
  for await (const key of storage.list(folder, after)) keys.push(key);
  return keys;
}

/** Within one test, each call of `open` gives another handle on the same storage, which is empty at first. */
export function testStorageContract(open) {
  test("what is not there is undefined, and can be removed", async () => {
    const storage = open();
    await storage.write("a/b/c", Buffer.from("c"));
    await storage.remove("a/none");
    for (const ask of ["read", "stat", "checkOut"]) expect(await storage[ask]("a/none")).toBeUndefined();
    expect(await keysOf(storage, "none")).toEqual([]);
  });

  test.each([0, 1, PART_BYTES, 2 * PART_BYTES + 5])("%d bytes come back however they are written", async (size) => {
    const storage = open();
    const bytes = randomBytes(size);
    await storage.write("a/whole", bytes);
    await storage.writeStream(streamOf(bytes), () => "a/late");
    await storage.writeStream(streamOf(bytes), () => "a/known", "a/known");
    for (const key of ["a/whole", "a/late", "a/known"]) {
      expect(digestOf(await storage.read(key))).toBe(digestOf(bytes));
      const facts = await storage.stat(key);
      expect(facts.size).toBe(size);
      expect(Math.abs(facts.modifiedMs - Date.now())).toBeLessThan(600_000);
      const file = await storage.checkOut(key);
      expect(readFileSync(file.path).equals(bytes)).toBe(true);
      await file.release();
      await storage.remove(key);
      expect(await storage.read(key)).toBeUndefined();
    }
  });

  test.each([5, PART_BYTES, PART_BYTES + 5])("a stream that fails after %d bytes changes nothing", async (size) => {
    const storage = open();
    await storage.write("a/key", Buffer.from("old"));
    for (const expected of [undefined, "a/key"]) {
      const writing = storage.writeStream(streamOf(randomBytes(size), new Error("cut")), () => "a/key", expected);
      await expect(writing).rejects.toThrow("cut");
    }
    const wrong = new Store(storage).blobs.putStream(streamOf(randomBytes(size)), digestOf("other"));
    await expect(wrong).rejects.toThrow(WrongDigest);
    expect(`${await storage.read("a/key")}`).toBe("old");
    expect([await keysOf(storage, "a"), await keysOf(storage, "blobs")]).toEqual([["a/key"], []]);
  });

  test("a reader sees one writer's object whole", async () => {
    const versions = [1, 2, 3, 4].map((fill) => Buffer.alloc(200_000 * fill, fill));
    await open().write("a/key", versions[0]);
    const writes = versions.map((bytes) => open().write("a/key", bytes));
    const seen = await Promise.all([...writes, ...writes].map((write) => write.then(() => open().read("a/key"))));
    for (const bytes of seen) expect(versions.map(digestOf)).toContain(digestOf(bytes));
  });

  test("of those who create a key at once, exactly one does", async () => {
    const writers = Array.from({ length: 5 }, open);
    await Promise.all(
      Array.from({ length: 12 }, async (_, round) => {
        const key = `race/${round}`;
        const won = await Promise.all(writers.map((storage, i) => storage.create(key, Buffer.from(`${i}`))));
        expect(won.filter(Boolean)).toHaveLength(1);
        expect(`${await writers[0].read(key)}`).toBe(`${won.indexOf(true)}`);
      }),
    );
    await writers[0].remove("race/0");
    expect(await writers[0].create("race/0", Buffer.from("again"))).toBe(true);
  });

  test("a link is there, and writing to its key leaves the object that it was made from", async () => {
    const storage = open();
    await storage.write("a/first", Buffer.from("same"));
    await storage.link("b/second", "a/first", Buffer.from("same"));
    expect(`${await storage.read("b/second")}`).toBe("same");
    await storage.link("b/second", "a/first", new Uint8Array());
    await storage.write("b/second", new Uint8Array());
    expect(`${await storage.read("a/first")}`).toBe("same");
  });

  test("a listing is in order from any point, over pages, and keeps to its folder", async () => {
    const storage = open();
    const keys = Array.from({ length: 300 }, (_, i) => `list/${"9aZ"[i % 3]}0/j-${i}.json`).sort();
    const outside = ["list2/a", "lisp/a", "list.json"];
    await Promise.all([...keys, ...outside].map((key) => storage.write(key, new Uint8Array())));
    expect(await keysOf(storage, "list")).toEqual(keys);
    expect(await keysOf(storage, "list/Z0")).toEqual(keys.slice(100, 200));
    for (const after of [keys[0], keys[99], keys[150], keys[299], "list/Z0/j-2", "list/B0/j-1", "list/z0/j-1"]) {
      expect(await keysOf(storage, "list", after), after).toEqual(keys.filter((key) => key > after));
    }
  });

  test("a listing is in order from any point of folders within folders", async () => {
    const storage = open();
    const keys = ["a/1/x", "a/1/y", "a/3/x", "c/1/x", "c/3/x", "c/3/y"].map((path) => `deep/${path}`);
    await Promise.all(keys.map((key) => storage.write(key, new Uint8Array())));
    for (const after of [...keys, "deep/a/1/w", "deep/a/2/x", "deep/a/4/x", "deep/b/2/x", "deep/c/0/x"]) {
      expect(await keysOf(storage, "deep", after), after).toEqual(keys.filter((key) => key > after));
    }
  });

  test("jobs have one result each, and are paged newest first", async () => {
    const [one, other] = [new Store(open()), new Store(open())];
    expect(new Set(await Promise.all([one.identity(), other.identity()])).size).toBe(1);
    const standing = [];
    for (let i = 0; i < 7; i++) {
      const job = { version: RECORD_VERSION, id: newJobId(), name: "model", status: "queued" };
      await one.jobs.add(job);
      const racers = [
        one.jobs.update({ ...job, status: "failed" }),
        other.jobs.update({ ...job, status: "cancelled" }),
      ];
      const [first, second] = await Promise.all(racers);
      expect(first).toEqual(second);
      standing.unshift(first);
    }
    const page = await other.jobs.page({}, 4);
    expect([...page.jobs, ...(await one.jobs.page({ cursor: page.next }, 4)).jobs]).toEqual(standing);
  });
}
