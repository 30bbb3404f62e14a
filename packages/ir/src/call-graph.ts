/** Which symbols refer to which. It holds only names, so threads can build it from each other's references. */

import type { Operation } from "./operation.ts";
import { referencedSymbols } from "./symbols.ts";

/** The symbols that `symbol` and the ops in it refer to, once for each reference. */
export function referencesIn(symbol: Operation): string[] {
  const names = [...referencedSymbols(symbol)];
  symbol.walk((op) => {
    if (op.attributes.size) for (const name of referencedSymbols(op)) names.push(name);
  });
  return names;
}

export class CallGraph {
  private readonly incoming = new Map<string, string[]>();

  /** `edges` maps each symbol to the symbols that it refers to, once for each reference. */
  constructor(readonly edges: ReadonlyMap<string, readonly string[]>) {
    for (const [caller, callees] of edges) {
      for (const callee of callees) {
        const callers = this.incoming.get(callee);
        if (callers) callers.push(caller);
        else this.incoming.set(callee, [caller]);
      }
    }
  }

  /** Once for each reference. */
  callees(name: string): readonly string[] {
    return this.edges.get(name) ?? [];
  }

  /** Once for each reference. */
  callers(name: string): readonly string[] {
    return this.incoming.get(name) ?? [];
  }

  reachableFrom(roots: Iterable<string>): Set<string> {
    const reached = new Set(roots);
    for (const name of reached) for (const callee of this.callees(name)) reached.add(callee);
    return reached;
  }

  /** Groups of mutually recursive symbols, callees before their callers (Tarjan's algorithm, without recursion). */
  components(): string[][] {
    const components: string[][] = [];
    const numbers = new Map<string, number>();
    const open: string[] = [];
    const path: { name: string; number: number; lowest: number; nextCallee: number; depth: number }[] = [];
    const enter = (name: string): void => {
      const number = numbers.size;
      numbers.set(name, number);
      path.push({ name, number, lowest: number, nextCallee: 0, depth: open.push(name) - 1 });
    };
    for (const root of this.edges.keys()) {
      if (!numbers.has(root)) enter(root);
      while (path.length) {
        const frame = path[path.length - 1];
        const callees = this.callees(frame.name);
        if (frame.nextCallee < callees.length) {
          const callee = callees[frame.nextCallee++];
          const number = numbers.get(callee);
          if (number !== undefined) frame.lowest = Math.min(frame.lowest, number);
          else if (this.edges.has(callee)) enter(callee);
          continue;
        }
        path.pop();
        if (frame.lowest === frame.number) {
          const component = open.splice(frame.depth);
          for (const name of component) numbers.set(name, Number.POSITIVE_INFINITY);
          components.push(component);
        } else {
          const caller = path[path.length - 1];
          caller.lowest = Math.min(caller.lowest, frame.lowest);
        }
      }
    }
    return components;
  }

  /** The symbols that can reach themselves. */
  recursive(): Set<string> {
    const isCycle = (group: string[]): boolean => group.length > 1 || this.callees(group[0]).includes(group[0]);
    return new Set(this.components().filter(isCycle).flat());
  }
}
