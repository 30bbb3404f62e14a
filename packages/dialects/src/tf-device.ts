/** The tf_device dialect: ops that are grouped to run on a device, in parallel, or once for each replica. */

import {
  attr,
  defineDialect,
  defineOp,
  denseArrayAttr,
  i32,
  invalid,
  type Operation,
  type OpParser,
  type OpPrinter,
  type OpState,
  type RegionArgument,
  SEGMENT_SIZES,
  type SymbolTable,
  Trait,
  type Type,
  typesOf,
  type Value,
  type ValueName,
} from "@passmill/ir";
import { parseBody, RETURN_SYNTAX, repeated } from "./syntax.ts";
import { castCompatible } from "./tf/types.ts";
import { calleeSignature, checkEqual, haveTypes } from "./type-checks.ts";

defineDialect({ name: "tf_device" });

const Return = defineOp("tf_device.return", {
  operands: ["...values"],
  results: 0,
  traits: Trait.Terminator,
  syntax: RETURN_SYNTAX,
});

/** What its regions return, one after the other. */
function returnedBy(op: Operation): Value[] {
  return op.regions.flatMap(({ entry }, index) => {
    if (!Return.is(entry.last)) invalid(`region #${index} must end in 'tf_device.return'`);
    return entry.terminator.operands;
  });
}

const scope = {
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock,
  flow: { kind: "scope" },
  verify(_: unknown, op: Operation): void {
    const { length } = returnedBy(op);
    if (length !== op.results.length) invalid(`has ${op.results.length} results, but its region returns ${length}`);
  },
} as const;

export const launch = defineOp("tf_device.launch", { ...scope, attributes: { device: attr.string } });
export const cluster = defineOp("tf_device.cluster", { ...scope, attributes: { policy: attr.string.optional } });

const outlined = {
  operands: ["...args"],
  results: "variadic",
  flow: { kind: "call", callees: ["func"] },
} as const;

function checkCallee({ args, func }: { args: readonly Value[]; func: string }, symbols: SymbolTable): void {
  const { inputs } = calleeSignature(symbols, func);
  if (inputs.length !== args.length) invalid(`has ${args.length} operands, but @${func} takes ${inputs.length}`);
}

export const cluster_func = defineOp("tf_device.cluster_func", {
  ...outlined,
  attributes: { func: attr.symbol },
  verify: (view, _, symbols) => checkCallee(view, symbols),
});

export const launch_func = defineOp("tf_device.launch_func", {
  ...outlined,
  attributes: { device: attr.string, func: attr.symbol },
  verify: (view, _, symbols) => checkCallee(view, symbols),
});

/** Its results are those of all its regions, which run side by side. */
defineOp("tf_device.parallel_execute", {
  results: "variadic",
  regions: "variadic",
  traits: Trait.SingleBlock,
  verify(_, op) {
    if (!op.regions.length) invalid("needs at least one region");
    checkEqual("results", typesOf(op.results), "its regions return", typesOf(returnedBy(op)));
  },
});

/**
 * Runs its region `n` times. The block takes one argument for each run of `n` replicated inputs, and then one for
 * each packed input. Each returned value gives `n` results in a row.
 */
export const replicate = defineOp("tf_device.replicate", {
  operands: ["...replicated", "...packed"],
  attributes: { n: attr.int32, devices: attr.dictionary.optional },
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock | Trait.SegmentedOperands,
  verify({ replicated, packed, n, devices }, op) {
    if (n < 2) invalid(`needs at least 2 replicas, but n is ${n}`);
    for (const [alias, list] of devices?.entries ?? []) {
      const names = attr.strings.decode(list) ?? invalid(`needs an array of device names for '${alias}'`);
      if (names.length !== n) invalid(`has ${n} replicas, but ${names.length} devices for '${alias}'`);
    }
    if (replicated.length % n) invalid(`cannot share ${replicated.length} replicated inputs among ${n} replicas`);
    const args = op.body.arguments;
    const groups = replicated.length / n;
    if (args.length !== groups + packed.length) {
      invalid(`has ${groups} replicated and ${packed.length} packed inputs, but ${args.length} block arguments`);
    }
    const returned = returnedBy(op);
    if (op.results.length !== n * returned.length) {
      invalid(`has ${op.results.length} results, but ${n} replicas return ${returned.length} each`);
    }
    const checkPair = (a: Value, b: Value): void => {
      if (!castCompatible(a.type, b.type)) invalid(`cannot pass on ${a.type.text} as ${b.type.text}`);
    };
    for (const [i, input] of replicated.entries()) checkPair(input, args[Math.floor(i / n)]);
    for (const [i, input] of packed.entries()) checkPair(input, args[groups + i]);
    for (const result of op.results) checkPair(returned[Math.floor(result.index / n)], result);
  },
  syntax: { parse: parseReplicate, print: printReplicate, canPrint: canPrintReplicate },
});

interface ReplicateInput {
  readonly names: ValueName[];
  readonly isPacked: boolean;
  readonly argument: RegionArgument;
}

function parseReplicate(parser: OpParser, state: OpState): void {
  const input = (): ReplicateInput => {
    const isPacked = !parser.take("[");
    const names = isPacked ? [parser.operand()] : parser.list("]", () => parser.operand());
    parser.expectWord("as");
    return { names, isPacked, argument: parser.argument() };
  };
  const inputs = parser.take("(") ? parser.list(")", input) : [];
  parser.attributes(state);
  const count = state.attributes.get("n");
  const n = (count && attr.int32.decode(count)) ?? 0;
  if (n < 2) parser.fail("'n' must be at least 2", state.at);
  const replicated = inputs.filter(({ isPacked }) => !isPacked);
  const packed = inputs.filter(({ isPacked }) => isPacked);
  const uneven = replicated.find(({ names }) => names.length !== n);
  if (uneven) parser.fail(`a replicated input has ${uneven.names.length} values, but 'n' is ${n}`, state.at);
  const ordered = [...replicated, ...packed];
  state.operands = ordered.flatMap(({ names, argument }) =>
    parser.resolve(names, repeated(argument.type, names.length)),
  );
  const sizes = denseArrayAttr(i32, [replicated.length * n, packed.length]);
  state.attributes = state.attributes.with(SEGMENT_SIZES, sizes);
  const last = parseBody(
    parser,
    state,
    Return,
    ordered.map(({ argument }) => argument),
  );
  parser.implyResults(last.operands.length * n);
  state.types = replicatedTypes(last.operands, n);
}

function replicatedTypes(values: readonly Value[], n: number): Type[] {
  return values.flatMap(({ type }) => repeated(type, n));
}

function canPrintReplicate(op: Operation): boolean {
  const { replicated, packed, n } = replicate.view(op);
  const args = op.body.arguments;
  const groups = replicated.length / n;
  return (
    haveTypes(replicated, replicatedTypes(args.slice(0, groups), n)) &&
    haveTypes(packed, typesOf(args.slice(groups))) &&
    haveTypes(op.results, replicatedTypes(op.body.terminator.operands, n))
  );
}

function printReplicate(printer: OpPrinter, op: Operation): void {
  const { replicated, packed, n } = replicate.view(op);
  const groups = replicated.length / n;
  if (op.operands.length) {
    printer.write("(").separated(op.body.arguments, (argument, i) => {
      if (i < groups)
        printer
          .write("[")
          .values(replicated.slice(i * n, (i + 1) * n))
          .write("]");
      else printer.write(printer.name(packed[i - groups]));
      printer.write(` as ${printer.name(argument)}: ${argument.type.text}`);
    });
    printer.write(")");
  }
  printer.attributes(op, [SEGMENT_SIZES]).write(" ").region(op.regions[0], { entryArguments: false });
}

const transfer = { effects: () => "unknown" as const };

defineOp("tf_device.send", {
  ...transfer,
  operands: ["value"],
  attributes: { key: attr.string, dst_host: attr.string },
  results: 0,
});

defineOp("tf_device.receive", {
  ...transfer,
  attributes: { key: attr.string, src_host: attr.string },
});

defineOp("tf_device.remote_run", {
  ...transfer,
  operands: ["...args"],
  attributes: { host: attr.string, callee: attr.symbol },
  results: "variadic",
});
