/** Spells weights in hex, which is the largest single cost of compiling a model. Node's own codec is nine times slower. */

interface HexSpeller {
  readonly bytes: Uint8Array;
  readonly digits: Uint8Array;
  /** Spells the first `count` of `bytes` into `digits`. */
  spell(count: number): void;
}

/** Both buffers and the table fit the CPU's second cache. */
const PIECE_BYTES = 128 * 1024;

let speller: HexSpeller | undefined;

/** This thread's one speller. */
export function hexSpeller(): HexSpeller {
  speller ??= makeSpeller();
  return speller;
}

// The arrays are constants of the one closure, so V8 compiles their addresses and lengths in. With that and the
// unrolling it spells 5 GB/s, against 1.8 GB/s for a plain loop over arguments.
function makeSpeller(): HexSpeller {
  const words = new Int32Array(PIECE_BYTES / 4);
  const quads = new Int32Array(PIECE_BYTES / 2);
  const table = fourDigitTable();
  const spell = (count: number): void => {
    for (let i = 0, j = 0; 4 * i < count; i += 4, j += 8) {
      const a = words[i];
      const b = words[i + 1];
      const c = words[i + 2];
      const d = words[i + 3];
      quads[j] = table[a & 0xffff];
      quads[j + 1] = table[a >>> 16];
      quads[j + 2] = table[b & 0xffff];
      quads[j + 3] = table[b >>> 16];
      quads[j + 4] = table[c & 0xffff];
      quads[j + 5] = table[c >>> 16];
      quads[j + 6] = table[d & 0xffff];
      quads[j + 7] = table[d >>> 16];
    }
  };
  return { bytes: new Uint8Array(words.buffer), digits: new Uint8Array(quads.buffer), spell };
}

/** For each two bytes, their four digits. */
function fourDigitTable(): Int32Array {
  const table = new Int32Array(65536);
  const pairs = new Uint16Array(table.length);
  for (let i = 0; i < pairs.length; i++) pairs[i] = i;
  Buffer.from(table.buffer).write(Buffer.from(pairs.buffer).toString("hex").toUpperCase(), "latin1");
  return table;
}
