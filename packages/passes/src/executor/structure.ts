/**
 * Turns TensorFlow 1 control flow into branches and loops in region form.
 *
 * The new code is built on demand, from the fetches and the nodes with effects. A Merge opens a branch op and an Exit
 * a loop, and each node is copied into the outermost open region that implies its guard. A pure node that two regions
 * need is copied into both. A node with effects is placed once, where exactly its guard holds, or else refused.
 */

import { tf, tf_executor } from "@passmill/dialects";
import { Block, i1, type Operation, type Region, typesOf, type Value } from "@passmill/ir";
import { Effects } from "../analysis/effects.ts";
import { functionPass } from "../manager/pass.ts";
import { removeDeadCode } from "../simplify/dead-code.ts";
import { type Conditional, Conditionals } from "./conditionals.ts";
import { type Frame, Frames, unstructured } from "./frames.ts";
import { createIsland, graphsIn } from "./graphs.ts";
import { ALWAYS, type Guard, Guards, implies, isSwitch, TRUE_OUTPUT } from "./guards.ts";
import { branchOn, checkDepth, copyIsland, exactly, Scope } from "./scopes.ts";
import { perform, type Task } from "./tasks.ts";
import { firstNonIsland } from "./to-functional.ts";

export const structureControlFlow = functionPass({
  name: "tf-executor-structure-control-flow",
  summary: "Turns a graph's Switch, Merge and loop nodes into branches and loops in region form, within one island.",
  options: {},
  run(fn, program) {
    for (const graph of graphsIn(fn).filter(firstNonIsland)) {
      if (program.attempt(graph, () => new Structurer(graph, new Effects(fn)).run())) program.count("graphs");
    }
  },
});

class Structurer {
  private readonly frames: Frames;
  private readonly guards: Guards;
  private readonly conditionals: Conditionals;
  /** Nodes that have run wherever they must: all the effects that lead to them are placed. */
  private readonly settled = new Set<Operation>();
  private readonly underway = new Set<Conditional | Frame>();
  private readonly loopEffects = new Map<Frame, boolean>();

  constructor(
    private readonly graph: Operation,
    private readonly effects: Effects,
  ) {
    this.frames = new Frames(graph);
    this.guards = new Guards(graph, this.frames);
    this.conditionals = new Conditionals(this.frames, this.guards, (node) => this.hasEffects(node));
  }

  run(): void {
    const { body, results } = this.graph;
    const fetch = body.terminator;
    const scope = new Scope(undefined, this.frames.root, ALWAYS);
    const fetched = fetch.operands.slice(0, results.length);
    perform(this.fill(scope, fetch, fetched));
    const rewriter = scope.as(fetch);
    const values = fetched.map((value) => exactly(rewriter, scope.lookup(value), value.type));
    rewriter.create(tf_executor.Yield, { values });
    const old = body.ops().slice(0, -1);
    const island = createIsland(rewriter.before(fetch), [], scope.block);
    fetch.setOperands(island.results);
    for (const node of old.reverse()) node.erase();
    removeDeadCode(island, this.effects);
  }

  /** Whether an island, or the loop that an Exit stands for, has effects. */
  private hasEffects(node: Operation): boolean {
    const loop = this.frames.exitedBy(node);
    return loop ? this.loopHasEffects(loop) : tf_executor.island.is(node) && !this.effects.isPure(node);
  }

  private loopHasEffects(loop: Frame): boolean {
    const has =
      this.loopEffects.get(loop) ??
      (loop.nodes.some((node) => tf_executor.island.is(node) && this.hasEffects(node)) ||
        [...loop.children.values()].some((inner) => this.loopHasEffects(inner)));
    this.loopEffects.set(loop, has);
    return has;
  }

  /** Builds the top of a frame, or a loop's condition or body: all its effects, and the values that `user` needs. */
  private *fill(scope: Scope, user: Operation, values: readonly Value[]): Task {
    const { frame, known } = scope;
    const belongs = (guard: Guard | undefined): guard is Guard =>
      guard !== undefined && (!frame.parent || (guard.get(frame.condition.result) === TRUE_OUTPUT) === known.size > 0);
    const nodes = frame.nodes.filter((node) => this.hasEffects(node) && belongs(this.guards.ofNode(node)));
    for (const node of nodes) if (this.guards.ofNode(node)?.size === known.size) yield this.settle(node, scope);
    for (const value of values) yield this.need(value, scope, user);
    for (const node of nodes) yield this.settle(node, scope);
    for (const loop of frame.children.values()) {
      const guard = this.guards.ofLoop(loop);
      if (loop.exits.length || !this.loopHasEffects(loop) || !belongs(guard)) continue;
      yield this.within(guard, scope, loop.enters[0], (inner) => this.buildLoop(loop, inner));
    }
  }

  /** Makes `scope.lookup(value)` give its copy. */
  private *need(value: Value, scope: Scope, user: Operation): Task {
    const node = value.op;
    if (!node || node.block !== this.graph.body) return;
    const [guard, nodeGuard] = [this.guards.ofValue(value), this.guards.ofNode(node)];
    if (!guard || !nodeGuard || !implies(scope.known, guard)) {
      unstructured(user, "needs a value that only one side of a Switch gives, with no Merge after it");
    }
    const home = scope.outermost(nodeGuard);
    if (!home.placed.has(node)) yield this.place(node, home);
  }

  /** Places the effects that must come before whatever waits for `node`. */
  private *settle(node: Operation | undefined, scope: Scope): Task {
    const guard = node && this.guards.ofNode(node);
    if (!node || !guard || this.settled.has(node)) return;
    if (!this.hasEffects(node) && !this.conditionals.of(node)?.hasEffects) {
      for (const { op } of this.guards.inputs(node)) yield this.settle(op, scope);
      this.settled.add(node);
      return;
    }
    const open = [...guard.keys()].filter((selector) => !scope.known.has(selector));
    const conditional = open.map((selector) => this.conditionals.around(node, selector)).find(Boolean);
    if (conditional?.hasEffects && !this.underway.has(conditional)) yield this.settle(conditional.merges[0], scope);
    if (!this.settled.has(node)) yield this.within(guard, scope, node, (home) => this.place(node, home));
  }

  /** Runs `build` where exactly `guard` holds, opening branches without results if there is no such scope. */
  private *within(guard: Guard, scope: Scope, node: Operation, build: (home: Scope) => Task): Task {
    let base = scope;
    while (base.parent?.frame === scope.frame && !implies(guard, base.known)) base = base.parent;
    const selector = [...guard.keys()].find((it) => !base.known.has(it));
    if (!selector) return yield build(base);
    if (tf_executor.LoopCond.is(selector.op)) unstructured(node, "runs as its loop ends, but is not an Exit");
    yield this.need(selector, base, node);
    const sides = this.sides(selector, base, node);
    yield this.within(guard, sides[guard.get(selector) ?? 0], node, build);
    const regions = sides.map((side) => side.yielding([]));
    branchOn(base.as(node), base.lookup(selector), regions, []);
  }

  private *place(node: Operation, scope: Scope): Task {
    const loop = this.frames.exitedBy(node);
    const conditional = this.conditionals.of(node);
    if (loop) return yield this.buildLoop(loop, scope);
    if (conditional) return yield this.buildConditional(conditional, scope);
    if (this.hasEffects(node)) this.checkPlacedOnce(node, this.guards.ofNode(node), scope);
    const chosen = this.guards.choiceOf(node)?.inputs[0];
    const inputs = this.frames.inputs(node);
    for (const input of inputs) {
      if (tf_executor.isControl(input)) yield this.settle(input.op, scope);
      else if (!chosen || input === chosen) yield this.need(input, scope, node);
    }
    const rewriter = scope.as(node);
    if (tf_executor.island.is(node)) copyIsland(node, inputs, scope);
    else if (isSwitch(node)) {
      for (const output of node.results.slice(0, -1)) scope.forward(output, scope.lookup(node.operands[0]));
    } else {
      scope.forward(node.result, scope.lookup(chosen ?? node.operands[0]));
      if (chosen) scope.values.set(node.results[1], tf.scalarConstant(rewriter, node.operands.indexOf(chosen)));
    }
    this.markPlaced([node], scope);
  }

  private markPlaced(nodes: readonly Operation[], scope: Scope): void {
    for (const node of nodes) {
      scope.placed.add(node);
      this.settled.add(node);
    }
  }

  private checkPlacedOnce(node: Operation, guard: Guard | undefined, scope: Scope): void {
    if (!this.settled.has(node) && guard?.size === scope.known.size) return;
    unstructured(
      node,
      "has effects, and its result is needed outside the branch or the loop condition that it runs in",
    );
  }

  private begin(construct: Conditional | Frame, node: Operation): void {
    if (this.underway.has(construct)) unstructured(node, "belongs to control flow that waits for its own results");
    this.underway.add(construct);
  }

  /** One scope for each output of the Switches on `selector`. */
  private sides(selector: Value, scope: Scope, node: Operation): Scope[] {
    checkDepth(scope, node);
    return Array.from({ length: this.guards.arityOf(selector) }, (_, output) => {
      const side = new Scope(scope, scope.frame, new Map([...scope.known, [selector, output]]));
      side.as(node);
      return side;
    });
  }

  private *buildConditional(conditional: Conditional, scope: Scope): Task {
    const { selector, merges, strays } = conditional;
    const [first] = merges;
    this.begin(conditional, first);
    yield this.need(selector, scope, first);
    const controls = merges.flatMap(({ operands }) => operands.filter(tf_executor.isControl));
    const outputs = merges.flatMap(({ results }) => results.slice(0, results[1].useCount ? 2 : 1));
    const regions: Region[] = [];
    for (const [output, side] of this.sides(selector, scope, first).entries()) {
      const yielded: Value[] = [];
      for (const merge of merges) {
        const input = this.guards.choiceOf(merge)?.inputs[output] ?? merge.operands[output];
        yield this.need(input, side, merge);
        yielded.push(side.lookup(input));
        if (merge.results[1].useCount) yielded.push(tf.scalarConstant(side.rewriter, merge.operands.indexOf(input)));
      }
      for (const control of controls) {
        if (this.guards.ofValue(control)?.get(selector) === output) yield this.settle(control.op, side);
      }
      for (const stray of strays)
        if (this.guards.ofNode(stray)?.get(selector) === output) yield this.settle(stray, side);
      regions.push(side.yielding(yielded));
    }
    for (const control of controls) yield this.settle(control.op, scope);
    const op = branchOn(scope.as(first), scope.lookup(selector), regions, typesOf(outputs));
    for (const [index, output] of outputs.entries()) scope.values.set(output, op.results[index]);
    this.markPlaced(merges, scope);
    this.underway.delete(conditional);
  }

  private *buildLoop(loop: Frame, scope: Scope): Task {
    const { enters, exits, variables, condition } = loop;
    checkDepth(scope, condition);
    if (this.loopHasEffects(loop)) this.checkPlacedOnce(condition, this.guards.ofLoop(loop), scope);
    this.begin(loop, condition);
    for (const input of loop.inputs) {
      yield tf_executor.isControl(input) ? this.settle(input.op, scope) : this.need(input, scope, enters[0]);
    }
    const types = variables.map(({ merge }) => merge.result.type);
    const [test, body] = [ALWAYS, new Map([[condition.result, TRUE_OUTPUT]])].map((known) => {
      const part = new Scope(scope, loop, known, new Block(types));
      part.as(condition);
      for (const enter of enters) part.forward(enter.result, scope.lookup(enter.operands[0]));
      for (const [index, { merge }] of variables.entries()) part.values.set(merge.result, part.block.arguments[index]);
      this.markPlaced([...enters, ...variables.map(({ merge }) => merge)], part);
      return part;
    });
    yield this.fill(test, condition, [condition.result]);
    const regions = [test.yielding([tf.predicate(test.as(condition), test.lookup(condition.result))])];

    body.values.set(condition.result, tf.scalarConstant(body.rewriter, 1, i1));
    this.markPlaced([condition], body);
    const nexts = variables.map(({ sink }) => sink.operands[1]);
    yield this.fill(body, variables[0]?.sink ?? condition, nexts);
    regions.push(body.yielding(nexts.map((next) => body.lookup(next))));

    const input = variables.map(({ enter }) => scope.lookup(enter.operands[0]));
    const { parallel_iterations } = tf_executor.Enter.view(enters[0]);
    // Nothing in the graph holds a value to one shape from trip to trip.
    const attributes = { parallel_iterations, is_stateless: false, shape_invariant: true };
    const op = scope.as(condition).create(tf.WhileRegion, { input, ...attributes }, types, regions);
    for (const exit of exits) scope.forward(exit.result, op.results[this.indexLeaving(exit, loop)]);
    this.markPlaced(exits, scope);
    this.underway.delete(loop);
  }

  /** The place of the loop variable whose last value `exit` gives. */
  private indexLeaving(exit: Operation, { variables, condition }: Frame): number {
    const [value] = exit.operands;
    const guard = this.guards.ofValue(value);
    const source = this.guards.originOf(value.op && isSwitch(value.op) ? value.op.operands[0] : value);
    const index = variables.findIndex(({ merge }) => merge.result === source);
    if (index >= 0 && guard?.size === 1 && guard.get(condition.result) === 0) return index;
    unstructured(exit, "must take a loop variable, from the false side of a Switch on the loop's condition");
  }
}
