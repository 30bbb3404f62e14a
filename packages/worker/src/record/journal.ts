/** Reads a journal: stats, and any pass's IR or diff as text. */

import { ELIDED_ABOVE, ELIDED_SOURCE, FlatDecoder, nameText, printToString } from "@passmill/ir";
import type { FunctionStats, OpCounts, PassStats } from "../compile-task.ts";
import { decompress, openContainer } from "./container.ts";
import { JOURNAL, JOURNAL_PART, type JournalHeader, type Part, REMOVED, UNCHANGED } from "./journal-format.ts";
import { unifiedDiff } from "./unified-diff.ts";

/** A unit as a pass left it. */
interface Version {
  readonly pass: number;
  readonly name: string;
  /** Undefined once it is removed. */
  readonly snapshot: number | undefined;
  readonly counts: OpCounts;
}

interface History {
  readonly decoder: FlatDecoder;
  readonly versions: Version[];
}

const total = (counts: OpCounts): number => Object.values(counts).reduce((sum, count) => sum + count, 0);
const byName = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

export class Journal {
  private readonly recorded: boolean;
  private readonly parts: Part[] = [];
  private readonly histories: History[] = [];
  private readonly rows: FunctionStats[][] = [];

  constructor(bytes: Uint8Array) {
    const { header, sections } = openContainer<JournalHeader>(JOURNAL, bytes);
    this.recorded = header.recorded;
    for (const section of sections) {
      const {
        header: part,
        sections: [words],
      } = openContainer<Part>(JOURNAL_PART, decompress(section));
      const flat = { words: new Int32Array(Uint8Array.from(words).buffer), strings: part.strings, locations: false };
      this.parts.push(part);
      this.readRows(part, new FlatDecoder(flat, () => ELIDED_SOURCE));
    }
  }

  stats(): PassStats[] {
    let ops = 0;
    return this.parts[0].passes.map(({ name, text, failed }, index) => {
      const functions = (this.rows[index] ?? []).toSorted((a, b) => byName(a.function, b.function));
      const opsBefore = ops;
      for (const row of functions) ops += total(row.opsAfter) - total(row.opsBefore);
      const threadMilliseconds = this.parts.map((part) => part.passes[index].milliseconds);
      return {
        index,
        name,
        text,
        milliseconds: Math.max(...threadMilliseconds),
        threadMilliseconds,
        changed: functions.some((row) => row.changed),
        failed,
        opsBefore,
        opsAfter: ops,
        functions,
      };
    });
  }

  /** The module, or one function, after a pass. Values have their stable ids, and weights are left out. */
  ir(pass: number, fn?: string): string | undefined {
    if (!this.has(pass)) return undefined;
    const units = this.histories
      .flatMap((history) => {
        const version = versionAt(history, pass);
        return version?.snapshot !== undefined && (fn === undefined || version.name === fn)
          ? [{ history, name: version.name }]
          : [];
      })
      .sort((a, b) => byName(a.name, b.name));
    if (fn !== undefined) return units.length ? textAt(units[0].history, pass, 0) : undefined;
    const [rest, ...functions] = units.map(({ history, name }) => textAt(history, pass, name ? 1 : 0));
    return `${rest.slice(0, rest.lastIndexOf("}"))}${functions.join("")}}\n`;
  }

  /** A unified diff with a file for each function that the pass changed. */
  diff(pass: number, fn?: string): string | undefined {
    if (!this.has(pass)) return undefined;
    const isNamed = ({ versions }: History): boolean => fn === undefined || versions.some(({ name }) => name === fn);
    if (!this.histories.some(isNamed)) return undefined;
    const patches = this.histories
      .filter((history) => isNamed(history) && versionAt(history, pass)?.pass === pass)
      .map((history) => patchAt(history, pass))
      .sort((a, b) => byName(a.name, b.name) || byName(a.file, b.file));
    return patches.map(({ patch }) => patch).join("");
  }

  private has(pass: number): boolean {
    return this.recorded && this.parts[0].passes[pass] !== undefined;
  }

  private readRows({ rows, names, thread }: Part, decoder: FlatDecoder): void {
    const units = new Map<number, History>();
    for (const [pass, unit, nameIndex, microseconds, change, counters = {}] of rows) {
      const history = units.get(unit) ?? { decoder, versions: [] };
      units.set(unit, history);
      const name = names[nameIndex];
      const opsBefore = history.versions.at(-1)?.counts ?? {};
      if (change === REMOVED) history.versions.push({ pass, name, snapshot: undefined, counts: {} });
      else if (change !== UNCHANGED) {
        const counts = Array.from(
          { length: change.length >> 1 },
          (_, i) => [names[change[2 * i + 1]], change[2 * i + 2]] as const,
        );
        history.versions.push({
          pass,
          name,
          snapshot: change[0],
          counts: Object.fromEntries(counts.sort(([a], [b]) => byName(a, b))),
        });
      }
      const opsAfter = history.versions.at(-1)?.counts ?? {};
      this.rows[pass] ??= [];
      this.rows[pass].push({
        function: name,
        thread,
        milliseconds: microseconds / 1000,
        changed: change !== UNCHANGED,
        opsBefore,
        opsAfter,
        counters,
      });
    }
    for (const history of units.values()) if (history.versions.length) this.histories.push(history);
  }
}

function versionAt({ versions }: History, pass: number): Version | undefined {
  return versions.findLast((version) => version.pass <= pass);
}

function textAt(history: History, pass: number, depth: number): string {
  if (versionAt(history, pass)?.snapshot === undefined) return "";
  const snapshots = history.versions.flatMap((version) => (version.pass <= pass ? (version.snapshot ?? []) : []));
  return printToString(history.decoder.decode(snapshots), { stableNames: true, elideAbove: ELIDED_ABOVE, depth });
}

function patchAt(history: History, pass: number): { name: string; file: string; patch: string } {
  const [before, after] = [pass - 1, pass].map((at) => {
    const version = versionAt(history, at);
    const label = version?.name ? `@${nameText(version.name)}` : "module";
    return {
      file: version?.snapshot === undefined ? "/dev/null" : `${at < pass ? "a" : "b"}/${label}`,
      text: textAt(history, at, 0),
    };
  });
  return { name: versionAt(history, pass)?.name ?? "", file: before.file, patch: unifiedDiff(before, after) };
}
