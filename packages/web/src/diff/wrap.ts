/** Wraps lines of IR. The browser's own wrapping could not tell the height of a row that it has not drawn. */

const HANG = 4;

/** How far a line's continuations are indented. */
export function hangOf(text: string, columns: number): number {
  return Math.min(Math.max(0, text.search(/\S/)) + HANG, Math.floor(columns / 3));
}

/** Where each continuation starts: after a space, unless that would leave half of a line empty. */
export function breaksOf(text: string, columns: number): number[] {
  const breaks: number[] = [];
  if (text.length <= columns) return breaks;
  const narrower = columns - hangOf(text, columns);
  for (let [start, room] = [0, columns]; text.length - start > room; room = narrower) {
    const word = text.slice(start, start + room).lastIndexOf(" ") + 1;
    start += word > room / 2 ? word : room;
    breaks.push(start);
  }
  return breaks;
}
