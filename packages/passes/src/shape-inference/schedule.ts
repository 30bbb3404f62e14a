/** The order in which a function's ops are visited, so that calls that do not depend on each other are asked at once. */

import { type Block, elementCount, MAX_PARTIAL_INTS, type Operation, type Value } from "@passmill/ir";
import type { Request } from "../manager/specialize.ts";
import type { Inferring, Key } from "./protocol.ts";
import { crossesCalls, isSettled } from "./refinements.ts";

/** A block is planned, with all inside it, before its first visit, when its results still have their declared types. */
export class Schedule {
  private readonly waves = new Map<Block, Operation[][]>();
  private readonly askers = new Set<Operation>();

  /** An op comes in a later wave than each call that it could learn something from, and otherwise keeps its order. */
  wavesOf(block: Block): readonly (readonly Operation[])[] {
    if (!this.waves.has(block)) this.plan(block);
    return this.waves.get(block) ?? [];
  }

  /** Whether the op, or one inside it, asks for a callee. */
  asks(op: Operation): boolean {
    return this.askers.has(op);
  }

  /** Says whether anything in the block asks. */
  private plan(block: Block): boolean {
    const waves: Operation[][] = [[]];
    const readyAt = new Map<Value, number>();
    let anyAsks = false;
    for (let op = block.first; op; op = op.next) {
      const { flow, rules } = op.definition;
      let asks = flow?.callees !== undefined || rules.applies !== undefined;
      for (const region of op.regions) for (const inner of region.blocks) asks = this.plan(inner) || asks;
      const wave = readyAt.size ? firstWave(op, readyAt) : 0;
      if (wave === waves.length) waves.push([]);
      waves[wave].push(op);
      if (asks) this.askers.add(op);
      anyAsks ||= asks;
      if (!asks && !wave) continue;
      for (const result of op.results) if (mayTell(result, op)) readyAt.set(result, asks ? wave + 1 : wave);
    }
    this.waves.set(block, waves);
    return anyAsks;
  }
}

function firstWave(op: Operation, readyAt: ReadonlyMap<Value, number>): number {
  let wave = 0;
  const need = ({ operands }: Operation): void => {
    for (const operand of operands) wave = Math.max(wave, readyAt.get(operand) ?? 0);
  };
  need(op);
  op.walk(need);
  return wave;
}

/** Whether a visit to `op` could add to the result's type or to what is known of its value. */
function mayTell({ type, shape }: Value, op: Operation): boolean {
  if (!isSettled(type)) return true;
  if (op.definition.flow?.callees) return crossesCalls(type);
  return type.kind === "tensor" && elementCount(shape) <= MAX_PARTIAL_INTS;
}

/** Runs the tasks in step, with the requests of all of them in each yield. */
export function* together(tasks: readonly Inferring[]): Inferring {
  let running = tasks.map((task) => ({ task, from: 0, to: 0 }));
  let answers: Parameters<Inferring["next"]>[0] = [];
  while (running.length) {
    const requests: Request<Key>[] = [];
    const waiting: typeof running = [];
    for (const { task, from, to } of running) {
      const next = task.next(answers?.slice(from, to) ?? []);
      if (next.done) continue;
      waiting.push({ task, from: requests.length, to: requests.length + next.value.length });
      for (const request of next.value) requests.push(request);
    }
    running = waiting;
    if (running.length) answers = yield requests;
  }
}
