// Weights that are taken out of a `.pbtxt` give the same message as the parser gives on its own.

import { createFileRegistry, fromBinary, toBinary } from "@bufbuild/protobuf";
import { fromText } from "@bufbuild/protobuf/txtpb";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FILE_DESCRIPTOR_SET } from "../src/generated/schemas.ts";
import { binaryFromText } from "../src/proto/text-format.ts";
import { TextWeights } from "../src/proto/text-weights.ts";

const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, Buffer.from(FILE_DESCRIPTOR_SET, "base64")));
const schema = registry.getMessage("tensorflow.GraphDef");
const LONG = "\\000\\377a7\\n".repeat(200);
const nodeOf = (field) => `node { name: "w" attr { key: "value" value { tensor { dtype: DT_FLOAT ${field} } } } }\n`;

function outcome(read) {
  try {
    return Buffer.from(read()).toString("hex");
  } catch {
    return "refused";
  }
}

test("whatever stands in and around the string", () => {
  const usual = ["a", "7", " ", "#", "}", "\\n", "\\r", "\\t", '\\"', "\\'", "\\\\", "\\000", "\\377", "\\042"];
  const odd = ["\\0", "\\18", "\\400", "\\x41", "\\u00e9", "é", "\\q", "\\", "\n", '"', "'"];
  const piece = fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...usual) }, fc.constantFrom(...odd));
  const content = fc.array(piece, { maxLength: 6 }).map((pieces) => LONG + pieces.join(""));
  const form = fc.constantFrom(
    (it) => `tensor_content: "${it}"`,
    (it) => `tensor_content:'${it}' version_number: 1`,
    (it) => `tensor_content: "${it}" "more"`,
    (it) => `tensor_content: "${it}" # so\r\n "more"`,
    (it) => `tensor_content: "first" "${it}"`,
    (it) => `string_val: "${it}"`,
    (it) => `string_val: # tensor_content: \n "${it}"`,
    (it) => `# tensor_content: "${it}"\n`,
    (it) => `string_val: ' tensor_content: "${it}" x'`,
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(form, content), { minLength: 1, maxLength: 3 }), (fields) => {
      const text = fields.map(([spell, it]) => nodeOf(spell(it))).join("");
      expect(outcome(() => binaryFromText(Buffer.from(text), "GraphDef", "m.pbtxt"))).toBe(
        outcome(() => toBinary(schema, fromText(schema, text))),
      );
    }),
    { seed: 8, numRuns: 500 },
  );
});

test("the parser does not see weights as TensorFlow writes them", () => {
  const { rest } = new TextWeights(Buffer.from(nodeOf(`\n  tensor_content: "${LONG}"\r\n`).repeat(2)));
  expect(rest.toString()).not.toContain("\\377");
});
