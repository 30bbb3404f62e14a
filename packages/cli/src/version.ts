// Both are filled in by scripts/build.js.
declare const PASSMILL_VERSION: string;
declare const PASSMILL_BUILD: string;

/** The version, and a digest of the sources that decide a job's result. */
export const COMPILER = `${PASSMILL_VERSION}+${PASSMILL_BUILD}`;
