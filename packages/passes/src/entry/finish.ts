import {
  invalid,
  NO_ATTRIBUTES,
  type Operation,
  scalarCodec,
  signatureOf,
  symbolName,
  unsupported,
  verify,
} from "@passmill/ir";
import { refusalFor, refuseType } from "../blockers/causes.ts";
import { filterAttributes } from "../calls/signatures.ts";
import { modulePass, option } from "../manager/pass.ts";
import { leftInvalid } from "../manager/pass-manager.ts";
import { ALIASING_OUTPUT, ENTRY, INITIAL_VALUE, NAME, RESOURCE_NAME } from "./convention.ts";
import { refuseRecursion } from "./select.ts";

const PUBLISHED: readonly string[] = [NAME, RESOURCE_NAME, ALIASING_OUTPUT, INITIAL_VALUE];

export const finish = modulePass({
  name: "passmill-finish",
  summary: "Removes TensorFlow's attributes, and checks that the module is valid and holds only the target's ops.",
  options: { target: option.text("the dialect that may remain, besides builtin and func", "stablehlo") },
  splits: () => true,
  run(program, { target }) {
    const recursive = program.callGraph().recursive();
    program.module.setAttributes(NO_ATTRIBUTES);
    if (program.team.member === 0) {
      for (const op of program.module.body.ops()) program.attempt(op, () => op.name === "func.func" || foreign(op));
    }
    for (const fn of program.ownFunctions()) {
      program.work(fn, () => {
        const isEntry = symbolName(fn) === ENTRY;
        filterAttributes(fn, (name) => isEntry && PUBLISHED.includes(name));
        program.attempt(fn, () => {
          if (recursive.has(symbolName(fn))) refuseRecursion();
          checkSignature(fn, isEntry);
        });
        fn.walk((op) => {
          const { dialect, name } = op.definition;
          if (dialect !== target && name !== "func.call" && name !== "func.return")
            program.attempt(op, () => foreign(op));
        });
      });
    }
    if (program.hasErrors) return;
    const errors = verify(program.module, { shapes: false, elsewhere: (fn) => program.isElsewhere(symbolName(fn)) });
    for (const error of errors) program.report(leftInvalid("the pipeline", error));
  },
});

function foreign(op: Operation): never {
  throw refusalFor(op);
}

function checkSignature(fn: Operation, isEntry: boolean): void {
  const { inputs, results } = signatureOf(fn);
  if (isEntry && !results.length) invalid("has no results and writes no variable, so there is nothing to compile");
  for (const [side, types] of [
    ["argument", inputs],
    ["result", results],
  ] as const) {
    types.forEach((type, i) => {
      if (type.kind !== "tensor" || !scalarCodec(type.element)) {
        refuseType(`has ${type.text} as ${side} ${i}`);
      }
      if (!type.shape)
        unsupported(
          "unknown-rank",
          `has ${type.text} as ${side} ${i}, of unknown rank`,
          "Give the model's inputs their shapes with --inputs.",
        );
    });
  }
}
