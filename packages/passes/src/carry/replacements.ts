/** The values of one function that have been replaced by items, and the edits by which rules replace more. */

import { tensor, tf } from "@passmill/dialects";
import { meetTypes, type Operation, Rewriter, Trait, type Type, unsupported, Value } from "@passmill/ir";

export class Replacements<Item> {
  readonly rewriter = new Rewriter();
  private readonly items = new Map<Value, Item>();

  /** `asTensorFlow` asks for the ops that TensorFlow's own passes leave, in place of the best ones. */
  constructor(readonly asTensorFlow: boolean) {}

  itemOf(value: Value): Item | undefined {
    return value.element.kind === "dialect" ? this.items.get(value) : undefined;
  }

  bind(value: Value, item: Item | undefined): void {
    if (item) this.items.set(value, item);
    else this.items.delete(value);
  }

  /**
   * Erases `op`, with a value or an item for each result. A result that became an item stays in its users' operands
   * until they are rewritten in turn.
   */
  replace(op: Operation, ...outcomes: readonly (Value | Item)[]): void {
    outcomes.forEach((outcome, i) => {
      if (outcome instanceof Value) this.substitute(op.results[i], outcome);
      else this.items.set(op.results[i], outcome);
    });
    if (this.rewriter.anchor === op) this.rewriter.anchor = op.next;
    op.erase();
  }

  cast(value: Value, type: Type): Value {
    if (value.type === type) return value;
    if (!tf.castCompatible(value.type, type)) {
      unsupported(
        "changing-shape",
        `has a ${value.type.text} where a ${type.text} is kept`,
        "Keep one shape and one type in each variable, list, array and stack; pad shorter values.",
      );
    }
    return this.rewriter.cast("tf", value, type);
  }

  private substitute(result: Value, value: Value): void {
    if (!result.useCount) return;
    if (!this.asTensorFlow || result.type === value.type || meetTypes(result.type, value.type) !== value.type) {
      result.replaceUsesWith(this.cast(value, result.type));
      return;
    }
    result.replaceUsesWith(value, (user) => user.definition.dialect === "tf" && !user.has(Trait.Terminator));
    if (result.useCount) result.replaceUsesWith(this.rewriter.createRaw(tensor.cast, [value], [result.type]).result);
  }
}
