/** Edits of a function's arguments and attributes that keep the two in step. */

import { type Operation, setSignatureAttributes, signatureAttributes, updateSignature } from "@passmill/ir";

/** Keeps only some of the attributes of a function, and of its arguments and results. */
export function filterAttributes(fn: Operation, keep: (name: string) => boolean): void {
  for (const side of ["arg_attrs", "res_attrs"] as const) {
    if (!fn.attributes.has(side)) continue;
    const lists = signatureAttributes(fn, side);
    const kept = lists.map((list) => list.filter(keep));
    if (kept.some((list, i) => list !== lists[i])) setSignatureAttributes(fn, side, kept);
  }
  fn.setAttributes(fn.attributes.filter((name) => fn.definition.isProperty(name) || keep(name)));
}

/** Removes the unused arguments at these places from a function of one block, with their attributes. */
export function eraseArguments(fn: Operation, places: ReadonlySet<number>): void {
  if (!places.size) return;
  const attributes = signatureAttributes(fn, "arg_attrs").filter((_, i) => !places.has(i));
  fn.body.eraseArguments(({ index }) => places.has(index));
  updateSignature(fn);
  setSignatureAttributes(fn, "arg_attrs", attributes);
}

/** Puts the arguments of a function of one block, with their attributes, in this order of their present places. */
export function reorderArguments(fn: Operation, order: readonly number[]): void {
  if (order.every((from, to) => from === to)) return;
  const { body } = fn;
  const [old, attributes] = [[...body.arguments], signatureAttributes(fn, "arg_attrs")];
  for (const from of order) old[from].replaceUsesWith(body.addArgument(old[from].type));
  body.eraseArguments(({ index }) => index < old.length);
  updateSignature(fn);
  setSignatureAttributes(
    fn,
    "arg_attrs",
    order.map((from) => attributes[from]),
  );
}
