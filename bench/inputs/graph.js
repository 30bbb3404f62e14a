// A model as a GraphDef, binary or text, or as a SavedModel with its checkpoint.

import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { create, createFileRegistry, fromBinary, toBinary } from "@bufbuild/protobuf";
import { toText } from "@bufbuild/protobuf/txtpb";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { crc32c } from "@node-rs/crc32";
import { internals } from "../internals.js";

const { builtinSignature, FILE_DESCRIPTOR_SET, masked } = internals;
const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, Buffer.from(FILE_DESCRIPTOR_SET, "base64")));

function encode(message, fields, to = toBinary) {
  const schema = registry.getMessage(`tensorflow.${message}`);
  return to(schema, create(schema, fields));
}

const DTYPES = { f32: 1, i32: 3, string: 7, i1: 10, resource: 20, variant: 21 };
const CUSTOM = { inputs: [{ type: "T" }], outputs: [{ name: "output", type: "T" }] };

const shapeOf = (sizes) => ({ dim: sizes.map((size) => ({ size: BigInt(size) })) });
const bytesOf = ({ data }) => new Uint8Array(data.buffer);

function attributeOf(it) {
  if (typeof it === "number") return ["i", BigInt(it)];
  if (typeof it === "boolean") return ["b", it];
  if (typeof it === "string") return ["s", Buffer.from(it)];
  if (Array.isArray(it)) return ["list", { i: it.map(BigInt) }];
  if (it.fn) return ["func", { name: it.fn }];
  if (it.dtypes) return ["list", { type: it.dtypes.map((dtype) => DTYPES[dtype]) }];
  if (it.dtype) return ["type", DTYPES[it.dtype]];
  if (it.shape) return ["shape", shapeOf(it.shape)];
  if (it.strings) {
    const stringVal = it.strings.map((text) => Buffer.from(text));
    return ["tensor", { dtype: DTYPES.string, tensorShape: shapeOf([stringVal.length]), stringVal }];
  }
  const { dtype, shape } = it.tensor.type;
  return ["tensor", { dtype: DTYPES[dtype], tensorShape: shapeOf(shape), tensorContent: bytesOf(it.tensor) }];
}

function nodeDef(name, op, input, attributes) {
  const attr = Object.entries(attributes).map(([key, it]) => {
    const [kind, value] = attributeOf(it);
    return [key, { value: { case: kind, value } }];
  });
  return { name, op, input, attr: Object.fromEntries(attr) };
}

const signatureOf = (op) => builtinSignature(op) ?? CUSTOM;

/** The values of each argument of a signature. At most one of those takes several. */
function grouped(args, values) {
  let next = 0;
  return args.map(({ count, isTypeList }) => {
    const size = count || isTypeList ? values.length - args.length + 1 : 1;
    next += size;
    return values.slice(next - size, next);
  });
}

/** The attributes that say what types, and how many, the node takes and gives. */
function typeAttributes({ op, operands, results }) {
  const { inputs, outputs } = signatureOf(op);
  const groups = [...grouped(inputs, operands), ...grouped(outputs, results)];
  const attributes = {};
  [...inputs, ...outputs].forEach(({ type, count, isTypeList }, i) => {
    const dtypes = groups[i].map((value) => value.type.dtype);
    if (typeof type === "string") attributes[type] = isTypeList ? { dtypes } : { dtype: dtypes[0] };
    if (count) attributes[count] = dtypes.length;
  });
  return attributes;
}

const inGraph = ({ node, index, name }) => `${node?.name ?? name}:${index ?? 0}`;

function inFunction({ node, index, name }) {
  if (!node) return name;
  const { outputs } = signatureOf(node.op);
  return outputs.length > 1 ? `${node.name}:${outputs[index].name}:0` : `${node.name}:${outputs[0].name}:${index}`;
}

/** A node that gives nothing is a write, and the next node waits for it. */
function nodeDefs({ nodes }, refer) {
  return nodes.map((node, i) => {
    const controls = nodes[i - 1]?.results.length === 0 ? [`^${nodes[i - 1].name}`] : [];
    const attributes = { ...typeAttributes(node), ...node.attributes };
    return nodeDef(node.name, node.op, [...node.operands.map(refer), ...controls], attributes);
  });
}

function functionDef(body) {
  const argument = (name, { type }) => ({ name, type: DTYPES[type.dtype] });
  const inputArg = body.inputs.map((it) => argument(it.name, it));
  const outputArg = body.outputs.map((it, i) => argument(`out${i}`, it));
  const ret = Object.fromEntries(body.outputs.map((it, i) => [`out${i}`, inFunction(it)]));
  return { signature: { name: body.name, inputArg, outputArg }, nodeDef: nodeDefs(body, inFunction), ret };
}

function graphDef({ main, functions, variables }, more = []) {
  const declare = (op, name, { dtype, shape }) => nodeDef(name, op, [], { dtype: { dtype }, shape: { shape } });
  const node = [
    ...main.inputs.map(({ name, type }) => declare("Placeholder", name, type)),
    ...variables.map(({ name, type }) => declare("VarHandleOp", name, type.held)),
    ...nodeDefs(main, inGraph),
    ...more,
  ];
  return { node, library: { function: functions.map(functionDef) }, versions: { producer: 2129 } };
}

export const writePb = (model, path) => writeFileSync(path, encode("GraphDef", graphDef(model)));

/** TensorFlow spells a byte that is not plain ASCII in octal, where `toText` would use hex and UTF-8. */
function escaped(bytes) {
  const text = Buffer.allocUnsafe(4 * bytes.length);
  let end = 0;
  for (const byte of bytes) {
    if (byte > 39 && byte < 127 && byte !== 92) text[end++] = byte;
    else end = text.writeUInt32BE(0x5c303030 | ((byte >> 6) << 16) | (((byte >> 3) & 7) << 8) | (byte & 7), end);
  }
  return text.subarray(0, end);
}

export function writePbtxt(model, path) {
  const graph = graphDef(model);
  const contents = [];
  for (const { attr } of [...graph.node, ...graph.library.function.flatMap((it) => it.nodeDef)]) {
    const tensor = attr.value?.value.value;
    if (tensor) tensor.tensorContent = Buffer.from(`@${contents.push(tensor.tensorContent) - 1}`);
  }
  const parts = encode("GraphDef", graph, toText).split(/@(\d+)/);
  writeFileSync(path, Buffer.concat(parts.map((it, i) => (i % 2 ? escaped(contents[it]) : Buffer.from(it)))));
}

function restoreNodes(variables) {
  const strings = (name, list) => nodeDef(name, "Const", [], { dtype: { dtype: "string" }, value: { strings: list } });
  const names = variables.map(({ name }) => name);
  const assign = (name, i) =>
    nodeDef(`assign_${name}`, "AssignVariableOp", [name, `restore:${i}`], { dtype: { dtype: "f32" } });
  return [
    strings("prefix", ["variables"]),
    strings("keys", names),
    strings(
      "slices",
      names.map(() => ""),
    ),
    nodeDef("restore", "RestoreV2", ["prefix", "keys", "slices"], { dtypes: { dtypes: names.map(() => "f32") } }),
    ...names.map(assign),
    nodeDef(
      "restore_all",
      "NoOp",
      names.map((name) => `^assign_${name}`),
      {},
    ),
  ];
}

export function writeSavedModel(model, path) {
  const { main, variables } = model;
  const ports = (values, prefix) => {
    const info = (it) => ({ encoding: { case: "name", value: inGraph(it) }, tensorShape: shapeOf(it.type.shape) });
    return Object.fromEntries(values.map((it, i) => [`${prefix}${i}`, info(it)]));
  };
  const meta = {
    metaInfoDef: { tags: ["serve"] },
    graphDef: graphDef(model, restoreNodes(variables)),
    saverDef: { restoreOpName: "restore_all" },
    signatureDef: { serving_default: { inputs: ports(main.inputs, "in"), outputs: ports(main.outputs, "out") } },
  };
  mkdirSync(join(path, "variables"), { recursive: true });
  writeFileSync(
    join(path, "saved_model.pb"),
    encode("SavedModel", { savedModelSchemaVersion: 1n, metaGraphs: [meta] }),
  );
  writeCheckpoint(variables, join(path, "variables/variables"));
}

const writer = () => new BinaryWriter();

function writeCheckpoint(variables, prefix) {
  let offset = 0;
  const entries = variables.map(({ name, value }) => {
    const bytes = bytesOf(value);
    appendFileSync(`${prefix}.data-00000-of-00001`, bytes);
    const entry = writer().tag(1, WireType.Varint).uint32(DTYPES.f32);
    entry.tag(2, WireType.LengthDelimited).bytes(encode("TensorShapeProto", shapeOf(value.type.shape)));
    entry.tag(4, WireType.Varint).uint64(offset).tag(5, WireType.Varint).uint64(bytes.length);
    entry.tag(6, WireType.Bit32).fixed32(masked(crc32c(bytes)));
    offset += bytes.length;
    return [name, entry.finish()];
  });
  const header = ["", writer().tag(1, WireType.Varint).uint32(1).finish()];
  writeFileSync(`${prefix}.index`, table([header, ...entries.sort(([a], [b]) => (a < b ? -1 : 1))]));
}

/** LevelDB's table: one block of entries, an empty one of filters, their index, and a footer. */
function table(entries) {
  const file = writer();
  let end = 0;
  const block = (pairs) => {
    const content = writer();
    for (const [key, value] of pairs)
      content.uint32(0).uint32(key.length).uint32(value.length).raw(Buffer.from(key)).raw(value);
    // One restart point, at 0, and the byte that says "not compressed".
    const bytes = content.fixed32(0).fixed32(1).raw(new Uint8Array(1)).finish();
    file.raw(bytes).fixed32(masked(crc32c(bytes)));
    const place = writer()
      .uint64(end)
      .uint64(bytes.length - 1);
    end += bytes.length + 4;
    return place.finish();
  };
  const data = block(entries);
  const places = Buffer.concat([block([]), block([[entries.at(-1)[0], data]])], 40);
  return file.raw(places).fixed64(0xdb4775248b80fb57n).finish();
}
