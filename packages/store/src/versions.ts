import { StoreError } from "./objects.ts";

/** The refusal of something stored whose version is not the one that this build `reads`. */
export function wrongVersion(what: string, found: number | undefined, reads: number): StoreError {
  const cause = found !== undefined && found > reads ? "a newer Passmill wrote it, so upgrade" : "it is damaged";
  return new StoreError(`${what} has version ${found}, and this Passmill reads ${reads}: ${cause}`);
}
