/** Lowers a function's ops to MHLO, one after another, and reports every op that cannot be. */

import { func, mhlo, tf } from "@passmill/dialects";
import {
  type Block,
  CONSTANTS,
  calleesOf,
  elementOf,
  foldOp,
  inferTypes,
  isPublic,
  meetTypes,
  type Operation,
  Refusal,
  Rewriter,
  registeredOp,
  scalarCodec,
  shapeOf,
  signatureOf,
  Trait,
  type Type,
  tensorType,
  unsupported,
  updateSignature,
  Value,
} from "@passmill/ir";
import { isCall, isRegionLoop } from "../analysis/flow.ts";
import { unsupportedFor } from "../analysis/unknowns.ts";
import { refusalFor, refuseType, touchesStrings } from "../blockers/causes.ts";
import { Blockers } from "../blockers/consequences.ts";
import { functionPass, ignoredOptions, option } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import "./all-lowerings.ts";
import { Hlo } from "./builder.ts";
import { requireLoopRuns } from "./control-flow.ts";
import { loweringOf, partialLoweringOf } from "./lowering.ts";
import { proveClaims } from "./size-claims.ts";
import { lowerUnranked } from "./unranked.ts";

export const legalizeTf = functionPass({
  name: "xla-legalize-tf",
  summary: "Lowers TensorFlow ops to MHLO.",
  options: {
    "legalize-chlo": option.flag(
      "accepted for TensorFlow's scripts: CHLO is emitted only for tensors of unknown rank",
      true,
    ),
    complete: option.flag("an op that cannot be lowered is an error, and public functions take their results' types"),
    ...ignoredOptions("use-tf2xla-fallback", "prefer-tf2xla", "device-type"),
  },
  run: (fn, program, { complete }) => new Legalizer(fn, program, complete).run(),
});

const KEPT_DIALECTS: readonly string[] = ["mhlo", "stablehlo", "func"];

class Legalizer {
  private readonly rewriter = new Rewriter();
  private readonly hlo: Hlo;
  private readonly blockers: Blockers;
  private lowered = 0;

  constructor(
    private readonly fn: Operation,
    private readonly program: Program,
    private readonly complete: boolean,
  ) {
    this.hlo = new Hlo(this.rewriter, fn.body);
    this.hlo.size.acceptsData = !complete;
    this.hlo.asTensorFlow = !complete;
    this.hlo.unknowns.isSilent = !complete;
    this.blockers = new Blockers(fn, complete ? program : undefined);
  }

  run(): void {
    const { blocks } = this.fn.regions[0];
    for (const block of blocks) this.block(block);
    if (!this.lowered) return;
    if (this.complete) proveClaims(this.fn, this.hlo, this.program);
    for (const block of blocks) removeUnusedHlo(block);
    if (this.complete && !this.program.hasErrors) {
      for (const loop of this.hlo.size.unprovenLoops) this.program.attempt(loop, () => requireLoopRuns(loop));
    }
    this.program.count("lowered", this.lowered);
  }

  private block(block: Block): void {
    for (let op = block.first; op; ) {
      const next: Operation | undefined = op.next;
      this.op(op);
      op = next;
    }
  }

  private op(op: Operation): void {
    const { definition, regions } = op;
    const isLoop = isRegionLoop(op);
    // A loop that may be left as it is must keep a body that is right for every trip.
    if (isLoop && (this.complete || !op.attributes.has("shape_invariant"))) this.takeInitialTypes(op);
    for (const region of regions) for (const block of region.blocks) this.block(block);
    const isBlocked = this.blockers.reach(op);
    let results = op.results;
    try {
      this.rewriter.before(op);
      if (func.Return.is(op)) this.return(op);
      else if (func.call.is(op)) op.setOperands(this.argumentsFor(op));
      else if (!KEPT_DIALECTS.includes(definition.dialect) && !op.has(Trait.Terminator)) {
        results = this.lower(op).map((value, i) => this.conform(value, op.results[i].type));
        this.rewriter.replace(op, results);
        this.lowered++;
      }
      if (isBlocked) this.blockers.mark(results);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.blockers.refuse(op, error, isBlocked);
      if (isLoop && !this.complete && changesShapes(op)) this.program.report(error.at(op));
    }
  }

  private lower(op: Operation): readonly Value[] {
    const { definition, operands, results } = op;
    const { hlo, rewriter } = this;
    const lowering = loweringOf(definition) ?? (this.complete ? undefined : partialLoweringOf(definition));

    if (!lowering && !isCall(op) && !op.has(Trait.Constant | Trait.Identity) && !definition.rules.fold)
      throw refusalFor(op);
    for (let i = 0; i < operands.length; i++) requireNumeric(operands[i].type, op);
    for (let i = 0; i < results.length; i++) requireNumeric(results[i].type, op);
    if (op.has(Trait.Constant)) return [hlo.constant(CONSTANTS.constant(op.result) ?? unreadableConstant())];
    if (op.has(Trait.Identity)) return [...operands];
    if (isCall(op)) {
      const [callee] = calleesOf(op);
      const types = signatureOf(this.callee(op)).results;
      return rewriter.create(func.call, { callee, args: this.argumentsFor(op) }, types).results;
    }
    // Operands may say more now than when the op was declared, and folders and lowerings read the results' types.
    inferTypes(op)?.forEach((type, i) => {
      const declared = results[i]?.type;
      if (!type || !declared) return;
      if (this.complete && !tf.castCompatible(type, declared)) tf.misdeclared(declared, type);
      results[i].setType(meetTypes(type, declared) ?? declared);
    });
    const folded = foldOp(op);
    if (folded) return folded.map((it) => (it instanceof Value ? it : hlo.constant(it)));
    const unranked = this.complete ? undefined : lowerUnranked(op, rewriter);
    if (unranked) return [unranked];
    const built = lowering ? lowering(op, hlo) : this.unfolded(op);
    return built instanceof Value ? [built] : built;
  }

  /** For an op that has only a folder. If fixed shapes would make its operands constant, that is the remedy. */
  private unfolded(op: Operation): never {
    const explanations = op.operands.map((operand) => this.hlo.unknowns.ofValue(operand));
    const unknown = explanations.filter(({ causes }) => causes.length);
    if (!unknown.length || unknown.some(({ flags }) => !flags || flags.includes("--bind"))) throw refusalFor(op);
    const cause = "needs constant operands, because it can only be computed at compile time";
    return unsupportedFor(unknown[0], "not-constant", cause, "Compute them from constants and fixed shapes only.");
  }

  /** `value`, with all that the declared type of the result that it replaces says. */
  private conform(value: Value, declared: Type): Value {
    if (value.type === declared) return value;
    const type = meetTypes(value.type, tf.withoutRef(declared));
    if (!type) return tf.misdeclared(declared, value.type);
    return type === value.type || !shapeOf(value.type) ? value : this.cast(value, type);
  }

  private cast(value: Value, type: Type): Value {
    if (value.type === type) return value;
    const cast = registeredOp("tensor.cast");
    if (!this.complete && cast) return this.rewriter.createRaw(cast, [value], [type]).result;
    if (!shapeOf(type))
      unsupportedFor(
        this.hlo.unknowns.ofShape(value),
        "unknown-rank",
        `passes on a ${type.text}, of unknown rank`,
        "Give the value one rank on every path, or state it with tf.ensure_shape.",
      );
    return this.rewriter.value(mhlo.convert, { operand: value }, type);
  }

  private callee(call: Operation): Operation {
    const [name] = calleesOf(call);
    const callee = this.program.symbols.function(name);
    if (callee && (!this.complete || this.program.isDefined(name))) return callee;
    return unsupported(
      "missing-function",
      `calls @${name}, which has no body`,
      "Export the model with its whole function library.",
    );
  }

  private argumentsFor(call: Operation): Value[] {
    const { inputs } = signatureOf(this.callee(call));
    return call.operands.map((operand, i) => this.cast(operand, inputs[i]));
  }

  private return(op: Operation): void {
    if (this.complete && isPublic(this.fn) && op.block === this.fn.body) updateSignature(this.fn);
    const { results } = signatureOf(this.fn);
    op.operands.forEach((operand, i) => {
      op.setOperand(i, this.cast(operand, results[i]));
    });
  }

  /** HLO's loop keeps each value's type. A body that does not is refused once it is lowered. */
  private takeInitialTypes(loop: Operation): void {
    for (const { entry } of loop.regions) {
      entry.arguments.forEach((argument, i) => {
        const initial = loop.operands[i];
        if (this.blockers.has(initial)) this.blockers.mark([argument]);
        const { shape, element } = initial;
        if (shape && element === argument.element)
          argument.setType(meetTypes(argument.type, tensorType(shape, element)) ?? argument.type);
      });
    }
  }
}

function changesShapes({ regions }: Operation): boolean {
  const { arguments: args, terminator } = regions[1].entry;
  return terminator.operands.some(({ type }, i) => !tf.castCompatible(type, args[i].type));
}

function unreadableConstant(): never {
  return unsupported(
    "unreadable-constant",
    "has no elements that can be read",
    "Export the model without eliding its constants.",
  );
}

function requireNumeric(type: Type, op: Operation): void {
  if (type.kind === "tensor" && (scalarCodec(type.element) || scalarCodec(elementOf(tf.withoutRef(type))))) return;
  if (touchesStrings(op)) throw refusalFor(op);
  refuseType(`works on ${type.text}`);
}

/** Lowerings build sizes and constants that they may turn out not to need. */
function removeUnusedHlo(block: Block): void {
  for (let op = block.last; op; ) {
    const previous: Operation | undefined = op.previous;
    const isPure = op.definition.dialect === "mhlo" && !op.definition.rules.effects && !op.definition.flow;
    if (isPure && op.results.length && op.isUnused) op.erase();
    else for (const region of op.regions) for (const inner of region.blocks) removeUnusedHlo(inner);
    op = previous;
  }
}
