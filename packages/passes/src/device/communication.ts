/** Lowers transfers to and from the host to MHLO, where a token that runs through all of them keeps their order. */

import { func, mhlo, tf } from "@passmill/dialects";
import {
  type Block,
  Cloner,
  dialectType,
  dictionaryAttr,
  enclosing,
  isPublic,
  type Operation,
  Rewriter,
  referencedSymbols,
  renameReferences,
  setPublic,
  stringAttr,
  symbolName,
  Trait,
  type Type,
  unsupported,
  type Value,
} from "@passmill/ir";
import { holdsOp } from "../analysis/nesting.ts";
import { withCallers } from "../calls/call-sites.ts";
import { spreadSignature } from "../carry/rewiring.ts";
import { modulePass } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";

const TOKEN = dialectType("mhlo.token");
const CHANNEL_TYPES = { dtoh: 2, htod: 3 } as const;
/** Serialized `xla.OpSharding` messages: all on device 0, and manual. */
export const ON_FIRST_DEVICE = "\x08\x01\x1a\x01\x01\x22\x01\x00";
const MANUAL = "\x08\x04";

export const legalizeCommunication = modulePass({
  name: "xla-legalize-tf-communication",
  summary: "Lowers transfers to and from the host to mhlo.send and mhlo.recv, ordered by tokens.",
  options: {},
  run(program) {
    const { symbols } = program;
    const direct = program.ownFunctions().flatMap((fn) => (holdsOp(fn, isTransfer) ? [symbolName(fn)] : []));
    if (!direct.length) return;
    const graph = program.callGraph();
    const talking = withCallers(graph, direct);
    // For each called function, the one that takes a token. A public one keeps its signature, so it is copied.
    const takers = new Map<string, string>();
    const jobs: [fn: Operation, takesToken: boolean][] = [];
    for (const fn of program.ownFunctions().filter((it) => talking.has(symbolName(it)))) {
      const name = symbolName(fn);
      const isCalled = graph.callers(name).some((caller) => symbols.function(caller));
      if (!isCalled || isPublic(fn)) jobs.push([fn, false]);
      if (!isCalled) continue;
      const taker = isPublic(fn) ? new Cloner().op(fn) : fn;
      setPublic(taker, false);
      takers.set(name, taker === fn ? name : symbols.insert(taker));
      jobs.push([taker, true]);
    }
    const threader = new Threader(program, takers);
    for (const [fn, takesToken] of jobs) program.attempt(fn, () => threader.threadFunction(fn, takesToken));
  },
});

function isTransfer(op: Operation): boolean {
  return tf.XlaHostComputeMlir.is(op) || tf.XlaSendToHost.is(op) || tf.XlaRecvFromHost.is(op);
}

class Threader {
  private readonly rewriter = new Rewriter();
  /** The ops that need the token, and the ops around them. */
  private readonly onPath = new Set<Operation>();
  private lastChannel = 0;

  constructor(
    private readonly program: Program,
    private readonly takers: ReadonlyMap<string, string>,
  ) {
    program.module.walk(({ attributes }) => {
      const handle = /\bhandle\s*=\s*(\d+)/.exec(attributes.get("channel_handle")?.text ?? "");
      if (handle) this.lastChannel = Math.max(this.lastChannel, Number(handle[1]));
    });
  }

  threadFunction(fn: Operation, takesToken: boolean): void {
    const { body } = fn;
    if (fn.regions[0].blocks.length > 1) {
      unsupported("several-blocks", "talks to the host and has several blocks", "Branch with mhlo.if or mhlo.while.");
    }
    fn.walk((op) => {
      if (!isTransfer(op) && !referencedSymbols(op).some((name) => this.takers.has(name))) return;
      this.program.attempt(op, () => this.markPath(op));
    });
    if (this.program.hasErrors) return;
    if (!takesToken) {
      this.threadBlock(body, this.rewriter.before(fn).atStart(body).value(mhlo.create_token, {}));
      return;
    }
    append(body.terminator, this.threadBlock(body, body.addArgument(TOKEN)));
    const [inputs, outputs] = [body.arguments, body.terminator.operands].map((values) =>
      values.map((_, i) => (i === values.length - 1 ? [TOKEN] : undefined)),
    );
    spreadSignature(fn, inputs, outputs);
  }

  private markPath(op: Operation): void {
    const remedy = "Lower control flow and calls with xla-legalize-tf first, and keep transfers out of other regions.";
    if (!isTransfer(op) && !func.call.is(op)) {
      unsupported("no-token", "cannot pass a token to a function that talks to the host", remedy);
    }
    const fn = enclosing(op, Trait.Function);
    this.onPath.add(op);
    for (let around = op.parent; around && around !== fn && !this.onPath.has(around); around = around.parent) {
      if (around.definition.dialect !== "mhlo" || !around.definition.flow) {
        unsupported("no-token", `talks to the host inside '${around.name}', which cannot carry a token`, remedy);
      }
      this.onPath.add(around);
    }
  }

  /** Returns the token that stands at the end of the block. */
  private threadBlock(block: Block, first: Value): Value {
    let token = first;
    for (const op of block.ops()) {
      if (this.onPath.has(op)) token = isTransfer(op) ? this.lower(op, token) : this.threadThrough(op, token);
    }
    return token;
  }

  private threadThrough(op: Operation, token: Value): Value {
    const kind = op.definition.flow?.kind;
    if (kind !== "branch") append(op, token);
    if (kind === "call") renameReferences(op, (name) => this.takers.get(name));
    op.regions.forEach(({ entry }, index) => {
      const last = this.threadBlock(entry, kind === "loop" ? entry.addArgument(TOKEN) : token);
      // A loop's condition gives only its predicate.
      if (kind !== "loop" || index > 0) append(entry.terminator, last);
    });
    return op.addResult(TOKEN);
  }

  /** All the sends go at once, and then all the receives. */
  private lower(op: Operation, token: Value): Value {
    const rewriter = this.rewriter.before(op);
    const key = op.attributes.string("key") ?? "";
    const { send_key = key, recv_key = key, manual_sharding = false } = tf.XlaHostComputeMlir.match(op) ?? {};
    const transfer = (direction: "dtoh" | "htod", index: number, after: Value, sent: Value[], received: Type[]) => {
      const channel_handle = { handle: ++this.lastChannel, type: CHANNEL_TYPES[direction] };
      const common = { token: after, channel_handle, is_host_transfer: true };
      const made =
        direction === "dtoh"
          ? rewriter.create(mhlo.send, { ...common, inputs: sent })
          : rewriter.create(mhlo.recv, common, [...received, TOKEN]);
      const rendezvous = `${direction === "dtoh" ? send_key : recv_key}_${direction}_${index}`;
      const frontend = dictionaryAttr([
        ["_xla_host_transfer_handler_name", stringAttr("tf_rendezvous")],
        ["_xla_host_transfer_rendezvous", stringAttr(rendezvous)],
      ]);
      made.setAttribute("mhlo.frontend_attributes", frontend);
      made.setAttribute("mhlo.sharding", stringAttr(manual_sharding ? MANUAL : ON_FIRST_DEVICE));
      return made;
    };
    const afterAll = (inputs: Value[], otherwise: Value): Value =>
      inputs.length > 1 ? rewriter.value(mhlo.after_all, { inputs }) : (inputs[0] ?? otherwise);
    const sends = op.operands.map((input, i) => transfer("dtoh", i, token, [input], []).result);
    const sent = afterAll(sends, token);
    const receives = op.results.map(({ type }, i) => transfer("htod", i, sent, [], [type]).results);
    const done = afterAll(
      receives.map(([, it]) => it),
      sent,
    );
    rewriter.replace(
      op,
      receives.map(([value]) => value),
    );
    this.program.count("lowered");
    return done;
  }
}

function append(op: Operation, operand: Value): void {
  op.setOperands([...op.operands, operand]);
}
