/** The `!tf_type` types and attributes. */

import {
  attributeCodec,
  DYNAMIC,
  defineDialect,
  dialectType,
  elementOf,
  invalid,
  meetTypes,
  opaqueAttr,
  type RequiredCodec,
  type Shape,
  type Type,
  tensorType,
  typeFromText,
} from "@passmill/ir";
import { typesCheck } from "../type-checks.ts";

const RESOURCE = "tf_type.resource";
const VARIANT = "tf_type.variant";

/** What each reference type, without its `ref` ending, refers to. */
const REFERENTS: Readonly<Record<string, string>> = {
  ...Object.fromEntries(
    [8, 16, 32, 64, 4].flatMap((n) => [
      [`int${n}`, `i${n}`],
      [`uint${n}`, `ui${n}`],
    ]),
  ),
  f32: "f32",
  f64: "f64",
  half: "f16",
  bfloat16: "bf16",
  bool: "i1",
  complex64: "complex<f32>",
  complex128: "complex<f64>",
  float8e4m3fn: "f8E4M3FN",
  float8e5m2: "f8E5M2",
};
const PLAIN = ["string", "resource", "variant", "qint8", "qint16", "qint32", "quint8", "quint16", "control", "tensor"];

defineDialect({
  name: "tf_type",
  nestingTypes: [RESOURCE, VARIANT],
  nestingAttributes: ["tf_type.func"],
  checkType({ name, parameters }) {
    const bare = name.slice("tf_type.".length).replace(/ref$/, "");
    if (!PLAIN.includes(bare) && !(name.endsWith("ref") && Object.hasOwn(REFERENTS, bare)))
      return `there is no type !${name}`;
    const other = parameters.find((parameter) => parameter.kind !== "tensor");
    return other && `the subtypes of !${name} must be tensors, not ${other.text}`;
  },
});

export const stringType: Type = dialectType("tf_type.string");

/** The element type of a handle to a variable, a stack or a tensor array that holds `subtype`. */
export function resourceOf(subtype?: Type): Type {
  return dialectType(RESOURCE, subtype && [subtype]);
}

/** The element type of a list of `subtype`. */
export function variantOf(subtype?: Type): Type {
  return dialectType(VARIANT, subtype && [subtype]);
}

/** Whether `type` is a resource, or a tensor of them. */
export function isResource(type: Type): boolean {
  const element = elementOf(type);
  return element.kind === "dialect" && element.name === RESOURCE;
}

/** Whether `type` is a variant, or a tensor of them. */
export function isVariant(type: Type): boolean {
  const element = elementOf(type);
  return element.kind === "dialect" && element.name === VARIANT;
}

/** What a resource or a variant, or a tensor of them, is declared to hold. */
export function subtypeOf(type: Type): Type | undefined {
  const element = elementOf(type);
  return element.kind === "dialect" && element.parameters.length === 1 ? element.parameters[0] : undefined;
}

/** The type of what a TensorFlow 1 reference refers to; any other type as it is. */
export function withoutRef(type: Type): Type {
  const element = elementOf(type);
  if (element.kind !== "dialect" || !element.name.startsWith("tf_type.") || !element.name.endsWith("ref")) return type;
  const bare = element.name.slice("tf_type.".length, -"ref".length);
  const referent = typeFromText(REFERENTS[bare] ?? `!tf_type.${bare}`);
  return type.kind === "tensor" ? tensorType(type.shape, referent) : referent;
}

/** Whether one value could have both types, references aside. */
export function castCompatible(a: Type, b: Type): boolean {
  return a === b || meetTypes(withoutRef(a), withoutRef(b)) !== undefined;
}

/** Refuses an op whose result turns out to have another type than it states. */
export function misdeclared(declared: Type, type: Type): never {
  return invalid(`is declared to give ${declared.text}, but gives ${type.text}`);
}

/** `#tf_type.shape<2x?>`. `dimensions` is undefined for `<*>`. */
export const shapeAttribute: RequiredCodec<{ readonly dimensions: Shape | undefined }> = attributeCodec(
  "a #tf_type.shape",
  (attribute) => {
    if (attribute.kind !== "opaque" || attribute.name !== "#tf_type.shape") return undefined;
    const body = attribute.body?.replaceAll(" ", "") ?? "";
    if (body === "*") return { dimensions: undefined };
    if (!/^((\d{1,15}|\?)(x(\d{1,15}|\?))*)?$/.test(body)) return undefined;
    return { dimensions: body ? body.split("x").map((size) => (size === "?" ? DYNAMIC : Number(size))) : [] };
  },
  ({ dimensions }) =>
    opaqueAttr("#tf_type.shape", dimensions?.map((size) => (size === DYNAMIC ? "?" : size)).join("x") ?? "*"),
);

export const checkCastCompatible = typesCheck(castCompatible);
