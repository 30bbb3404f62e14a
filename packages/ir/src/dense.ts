/** Dense elements: the value of a constant tensor. */

import { unsupported } from "./diagnostics.ts";
import { elementSize, type Scalar, type ScalarCodec, scalarCodec, viewOf } from "./scalars.ts";
import { quote } from "./strings.ts";
import { elementCount, f32, type Shape, type TensorType, type Type, tensorType, type VectorType } from "./types.ts";
import { INLINE_BYTES, MemorySource, readWeights, type WeightHandle } from "./weights.ts";

/** MLIR spells more elements than this in hex. */
const DECIMAL_ELEMENTS = 100;
const MAX_SPLAT_NUMBERS = 2 ** 24;
const MAX_SPLAT_BYTES = 2 ** 31;

export class DenseAttr {
  readonly kind = "dense";
  readonly shape: Shape;
  readonly count: number;
  private spelled: string | undefined = undefined;

  /** Use `denseOf`, `splatOf`, `denseFromBytes` or `denseFromHandle`: they keep each value in one form. */
  constructor(
    readonly type: TensorType | VectorType,
    /** One element if `isSplat`, else all of them in row-major order. */
    readonly storage: Uint8Array | WeightHandle,
    readonly isSplat: boolean,
  ) {
    this.shape = type.shape ?? [];
    this.count = elementCount(this.shape);
  }

  get element(): Type {
    return this.type.element;
  }

  /** Set for weights: reading them costs I/O and memory, so check this or `count` first. */
  get handle(): WeightHandle | undefined {
    return this.storage instanceof Uint8Array ? undefined : this.storage;
  }

  /** The stored bytes, which are one element for a splat. Never write to them. */
  storedBytes(): Uint8Array {
    return this.storage instanceof Uint8Array ? this.storage : readWeights(this.storage);
  }

  /** The bytes of every element, a splat's too. Never write to them. */
  bytes(): Uint8Array {
    const stored = this.storedBytes();
    this.checkExpansion(MAX_SPLAT_BYTES / stored.length);
    return this.isSplat && this.count > 1 ? Buffer.alloc(stored.length * this.count, stored) : stored;
  }

  /** Every element; a complex one gives two numbers, and an `i1` gives 0 or 1. Inexact above 2^53. */
  numbers(): number[] {
    return this.read(codecOf(this.element).readNumber);
  }

  /** `numbers`, for arithmetic on many of them. */
  doubles(): Float64Array {
    if (this.element !== f32) return new Float64Array(this.numbers());
    this.checkExpansion(MAX_SPLAT_NUMBERS);
    const bytes = this.bytes();
    const { buffer, byteOffset } = bytes.byteOffset % 4 ? new Uint8Array(bytes) : bytes;
    return new Float64Array(new Float32Array(buffer, byteOffset, this.count));
  }

  /** Every element of an integer tensor, exactly. */
  bigints(): bigint[] {
    return this.read(codecOf(this.element).readBigInt);
  }

  /** The one number in a splat or a scalar (a complex one's real part), without expanding it. */
  splatNumber(): number | undefined {
    return this.isSplat ? codecOf(this.element).readNumber(viewOf(this.storedBytes()), 0) : undefined;
  }

  /** The same elements in another shape. Weights are not read. */
  reshaped(shape: Shape): DenseAttr {
    const count = elementCount(shape);
    if (count !== this.count && !this.isSplat) throw new Error(`cannot reshape ${this.type.text} to [${shape}]`);
    const type = tensorType(shape, this.element);
    return count === 0 ? denseOf(type, []) : new DenseAttr(type, this.storage, this.isSplat);
  }

  /** Weights are spelled as a handle, which only the flat encoding reads back; the printer expands it. */
  get text(): string {
    this.spelled ??= `${this.valueText()} : ${this.type.text}`;
    return this.spelled;
  }

  /** `dense<...>` without the type. */
  valueText(): string {
    const { handle, count, element } = this;
    if (handle) {
      const scale = handle.scale ? `, ${handle.scale.run}, "${handle.scale.factors}"` : "";
      return `dense_handle<${quote(handle.source.name)}, ${handle.offset}, ${handle.encoding}${scale}>`;
    }
    if (count === 0) return "dense<>";
    const bytes = this.storedBytes();
    if (!this.isSplat && count > DECIMAL_ELEMENTS && hasHexForm(element)) {
      return `dense<"0x${Buffer.from(bytes).toString("hex").toUpperCase()}">`;
    }
    const { literal, size } = codecOf(element);
    const view = viewOf(bytes);
    const spell =
      element.kind === "complex"
        ? (i: number): string => `(${literal(view, 2 * i * size)},${literal(view, (2 * i + 1) * size)})`
        : (i: number): string => literal(view, i * size);
    return `dense<${this.isSplat ? spell(0) : nestedText(this.shape, spell)}>`;
  }

  /** A few characters of text can stand for more elements than fit in memory. */
  private checkExpansion(limit: number): void {
    if (!this.isSplat || this.count <= limit) return;
    unsupported(
      "too-large",
      `needs each element of a constant ${this.type.text}`,
      "Use a smaller constant, or pass it in as an input.",
    );
  }

  private read<T>(readOne: (view: DataView, offset: number) => T): T[] {
    this.checkExpansion(MAX_SPLAT_NUMBERS);
    const view = viewOf(this.bytes());
    const { size } = codecOf(this.element);
    const values: T[] = [];
    for (let offset = 0; offset < view.byteLength; offset += size) values.push(readOne(view, offset));
    return values;
  }
}

/** `[[a, b], [c, d]]`, from the spelling of each element in row-major order. */
export function nestedText(shape: Shape, spell: (index: number) => string): string {
  let next = 0;
  const level = (axis: number): string => {
    if (axis === shape.length) return spell(next++);
    const items = new Array<string>(shape[axis]);
    for (let i = 0; i < items.length; i++) items[i] = level(axis + 1);
    return `[${items.join(", ")}]`;
  };
  return level(0);
}

/** MLIR releases disagree on how `i1` is packed in hex, and all of them read `true` and `false`. */
function hasHexForm(element: Type): boolean {
  return element.kind !== "integer" || element.width > 1;
}

function codecOf(element: Type): ScalarCodec {
  const remedy = "Give the tensor an integer or floating-point type.";
  return (
    scalarCodec(element) ??
    unsupported("element-type", `needs a constant of ${element.text}, which holds no numbers`, remedy)
  );
}

/** Takes over `bytes`: one element, or all of them. */
export function denseFromBytes(type: TensorType | VectorType, bytes: Uint8Array): DenseAttr {
  const size = elementSize(type.element);
  const count = elementCount(type.shape);
  if (count < 0 || size === 0 || (bytes.length !== size && bytes.length !== size * count)) {
    throw new Error(`${bytes.length} bytes do not fill ${type.text}`);
  }
  if (count === 0) return new DenseAttr(type, new Uint8Array(0), false);
  let repeats = size;
  while (repeats < bytes.length && bytes[repeats] === bytes[repeats - size]) repeats++;
  if (repeats === bytes.length) {
    return new DenseAttr(type, bytes.length === size ? bytes : Uint8Array.from(bytes.subarray(0, size)), true);
  }
  if (bytes.length <= INLINE_BYTES || !hasHexForm(type.element)) return new DenseAttr(type, bytes, false);
  const source = new MemorySource(bytes);
  return new DenseAttr(type, { source, offset: 0, byteLength: bytes.length, encoding: "raw" }, false);
}

/** Leaves weights where they are, and reads small constants at once. */
export function denseFromHandle(type: TensorType | VectorType, handle: WeightHandle): DenseAttr {
  if (handle.byteLength <= INLINE_BYTES || !hasHexForm(type.element)) return denseFromBytes(type, readWeights(handle));
  return new DenseAttr(type, handle, false);
}

/** `values` holds one element or all of them; a complex element is two values. */
export function denseOf(type: TensorType | VectorType, values: ArrayLike<Scalar>): DenseAttr {
  const { size, write } = codecOf(type.element);
  const bytes = Buffer.allocUnsafe(values.length * size);
  if (type.element === f32 && values instanceof Float64Array) {
    // Node aligns what it takes from its pool to eight bytes.
    new Float32Array(bytes.buffer, bytes.byteOffset, values.length).set(values);
    return denseFromBytes(type, bytes);
  }
  const view = viewOf(bytes);
  for (let i = 0; i < values.length; i++) write(view, i * size, values[i]);
  return denseFromBytes(type, bytes);
}

/** Every element is `value`; for a complex type that is the real part. */
export function splatOf(type: TensorType | VectorType, value: Scalar): DenseAttr {
  return denseOf(type, type.element.kind === "complex" ? [value, 0] : [value]);
}
