import { RECORD_VERSION } from "./job-record.ts";
import { type ObjectStorage, StoreError } from "./objects.ts";

export const encodeRecord = (record: object): Uint8Array => Buffer.from(`${JSON.stringify(record)}\n`);

export async function readRecord<T extends { version: number }>(
  storage: ObjectStorage,
  key: string,
): Promise<T | undefined> {
  const bytes = await storage.read(key);
  if (!bytes) return undefined;
  let record: T;
  try {
    record = JSON.parse(new TextDecoder().decode(bytes));
  } catch (cause) {
    throw new StoreError(`the store's record ${key} is damaged`, { cause });
  }
  if (record.version !== RECORD_VERSION) {
    throw new StoreError(`the record ${key} has version ${record.version}, and this Passmill reads ${RECORD_VERSION}`);
  }
  return record;
}
