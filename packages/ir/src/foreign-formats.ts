/** Files that users take for models that Passmill reads, but which are something else. */

export interface ForeignFormat {
  /** Completes "this is ...". */
  readonly what: string;
  readonly remedy: string;
}

/** How many of a file's first bytes tell its format. */
export const FORMAT_BYTES = 32;

const KERAS_REMEDY = "Load it with Keras, and write a SavedModel with model.export(FOLDER).";
const ORIGINAL_REMEDY = "Compile the SavedModel or GraphDef that it was converted from.";
const FORMATS: readonly [magic: RegExp | undefined, extension: RegExp | undefined, what: string, remedy: string][] = [
  [/^version https:\/\/git-lfs/, undefined, "a Git LFS pointer", "Fetch the real file with `git lfs pull`."],
  [/^\x89HDF\r\n/, /\.(h5|hdf5)$/i, "a Keras HDF5 file", KERAS_REMEDY],
  [undefined, /\.keras$/i, "a Keras archive", KERAS_REMEDY],
  [/^.{4}TFL3/s, /\.tflite$/i, "a TensorFlow Lite model", ORIGINAL_REMEDY],
  [undefined, /\.onnx$/i, "an ONNX model", ORIGINAL_REMEDY],
  [/^ML\xefR/, /\.mlirbc$/i, "MLIR bytecode", "Convert it to text with `mlir-opt FILE -o FILE.mlir`."],
  [/^(\xff\xfe|\xfe\xff)/, undefined, "UTF-16 text", "Save it as UTF-8."],
  [/^PK\cC\cD|^.\x8b\cH/s, undefined, "an archive", "Unpack it, and compile the folder."],
];

/** `head` is the file's first bytes, as Latin-1. The order matters: a pointer has any name, and a `.keras` is a zip. */
export function foreignFormat(head: string, fileName = ""): ForeignFormat | undefined {
  const format = FORMATS.find(([magic, extension]) => magic?.test(head) || extension?.test(fileName));
  return format && { what: format[2], remedy: format[3] };
}
