/**
 * A stack of the results and operands of the ops that are being read. Its records are used again: new ones would take
 * nearly half as much memory as the IR.
 */

import type { Mutable } from "../mutable.ts";
import { Char, isDigit } from "./characters.ts";
import type { Scanner } from "./scanner.ts";
import { Name, type ValueName } from "./scope.ts";
import { Spellings } from "./spellings.ts";

type Mention = Mutable<ValueName>;

const MAX_NUMBERED = 10_000;

export class Mentions {
  /** How many of `items` are in use. Lower it to drop the rest. */
  height = 0;
  readonly items: Mention[];
  private readonly numbered = [new Name("0")];
  private readonly spelled: Spellings<Name>;

  constructor(private readonly scanner: Scanner) {
    this.spelled = new Spellings(scanner.source.view);
    this.items = [{ name: this.numbered[0], index: 0, at: 0 }];
  }

  /** Reads `%name` or `%name#index`. */
  pushOperand(): ValueName {
    const { scanner } = this;
    if (scanner.peek() !== Char.Percent) scanner.expected("a value such as %0");
    const operand = this.push(0);
    if (scanner.codes[scanner.pos] !== Char.Hash) return operand;
    scanner.pos++;
    const index = scanner.suffix();
    if (!isDigit(index.charCodeAt(0))) scanner.fail("expected a result's number after '#'", operand.at);
    operand.index = Number(index);
    return operand;
  }

  /** Reads `%name` or `%name:count`, with the count as its index. Returns the count. */
  pushResults(): number {
    const { scanner } = this;
    if (scanner.peek() !== Char.Percent) scanner.expected("a result such as %0");
    const group = this.push(1);
    if (scanner.takeChar(Char.Colon)) group.index = scanner.integer();
    return group.index > 0 ? group.index : scanner.fail("a group of results cannot be empty", group.at);
  }

  /** From a `%` to the end of its name. */
  private push(index: number): Mention {
    const at = this.scanner.pos++;
    const name = this.numberedName() ?? this.spelledName();
    if (this.height === this.items.length) this.items.push({ name, index, at });
    const mention = this.items[this.height++];
    mention.name = name;
    mention.index = index;
    mention.at = at;
    return mention;
  }

  /** Most names are small numbers, which need no hashing. Reads nothing if this is another, such as `%07`. */
  private numberedName(): Name | undefined {
    const { numbered, scanner } = this;
    const { codes, pos: start } = scanner;
    let pos = start;
    let number = 0;
    while (isDigit(codes[pos]) && number < MAX_NUMBERED) number = 10 * number + (codes[pos++] - 0x30);
    if (pos === start || number >= MAX_NUMBERED || (codes[start] === 0x30 && pos > start + 1)) return undefined;
    while (numbered.length <= number) numbered.push(new Name(`${numbered.length}`));
    scanner.pos = pos;
    return numbered[number];
  }

  private spelledName(): Name {
    const { scanner, spelled } = this;
    const start = scanner.pos;
    const end = scanner.skipSuffix();
    return spelled.get(start, end) ?? spelled.add(start, end, new Name(scanner.source.slice(start, end)));
  }
}
