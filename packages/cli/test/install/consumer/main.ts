// A user's program. Each expected error shows that the type beside it is a real one, and has not decayed to `any`.

import { CompileError, compile, PassmillClient, parse, print, runPipeline } from "passmill";
import type { Hlo, mhlo, Value } from "passmill/plugin";

const result = await compile("counter", { target: "mhlo", threads: 1 });
const module = parse(await result.text());
runPipeline(module, "cse");
const names: string[] = [];
module.walk((op) => names.push(op.name));
console.log(JSON.stringify({ status: result.job.status, loops: names.includes("mhlo.while"), text: print(module) }));

export async function mistakes(client: PassmillClient, error: CompileError, hlo: Hlo, ops: typeof mhlo, x: Value) {
  // @ts-expect-error
  await compile("counter", { target: "onnx" });
  // @ts-expect-error
  result.job.compilation?.opsAfter.length;
  // @ts-expect-error
  module.results[0]?.type.colour;
  // @ts-expect-error
  (await client.job("j")).status === "done";
  // @ts-expect-error
  error.diagnostics[0]?.fault === "nobody's";
  // @ts-expect-error
  hlo.rewriter.value(ops.transpose, { operand: x });
  return [PassmillClient, CompileError];
}
