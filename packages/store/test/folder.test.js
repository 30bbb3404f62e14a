import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach } from "vitest";
import { FolderStorage } from "../src/index.ts";
import { testStorageContract } from "./storage-contract.js";

let root;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "passmill-folder-"));
  return () => rmSync(root, { recursive: true });
});

testStorageContract(() => new FolderStorage(root));
