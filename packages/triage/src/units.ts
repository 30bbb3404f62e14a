/** Splits a module's text into its functions. The dashboard runs this too. */

const FUNCTION_START =
  /^ {2}(?:func\.func\b[^@]*(@(?:"(?:[^"\\]|\\.)*"|[\w$.-]+))|"func\.func".*?sym_name = ("[^"]*"))/;

/** By function, as in `@main`. What is in no function is under `module`. */
export type Units = ReadonlyMap<string, string>;

export function unitsOf(module: string): Units {
  const units = new Map<string, string[]>([["module", []]]);
  let unit = "module";
  for (const line of module.split("\n").slice(0, -1)) {
    const start = FUNCTION_START.exec(line);
    if (start) unit = start[1] ?? `@${start[2].slice(1, -1)}`;
    else if (!line.startsWith(" ")) unit = "module";
    if (!units.has(unit)) units.set(unit, []);
    units.get(unit)?.push(`${unit === "module" ? line : line.slice(2)}\n`);
  }
  return new Map([...units].map(([name, lines]) => [name, lines.join("")]));
}
