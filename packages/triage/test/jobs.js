// Job records as a compile leaves them.

import { findingOf, reportOf } from "@passmill/triage";

let serial = 0;

export const refusal = (code, op, message = `'${op}' op is refused`) => ({
  severity: "error",
  fault: "unsupported",
  code,
  op,
  message,
});

export function job({
  errors = [],
  early = false,
  milliseconds = 1,
  threads = 1,
  digest = "a",
  crc32 = 1,
  ...rest
} = {}) {
  const passMilliseconds = { [early ? "tf-shape-inference" : "xla-legalize-tf"]: milliseconds };
  return {
    id: `j-${++serial}`,
    name: `model${serial}`,
    status: errors.length ? "failed" : "succeeded",
    input: { digest },
    options: { target: "stablehlo", record: true },
    diagnostics: errors,
    outputs: errors.length ? [] : [{ extension: ".mlir", size: 10, crc32 }],
    compilation: { compiler: "1", milliseconds, passMilliseconds, threads, opsBefore: 3, opsAfter: 4, journal: {} },
    ...rest,
  };
}

export const report = (jobs, labels = {}) =>
  reportOf({ id: "b-1", createdAt: "2027-01-01T00:00:00.000Z", labels }, jobs.map(findingOf));
