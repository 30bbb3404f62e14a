/** A form of the compile options, made from the table that also makes the flags. */

import type { CompileOptions } from "@passmill/worker";
import { flagName, OPTION_SPECS } from "@passmill/worker/options";

type Options = Partial<CompileOptions>;

const SPECS = Object.entries(OPTION_SPECS);

/** `options` with those that a remedy's flags give in their place. Values that were bound stay bound. */
export function withFlags(options: Options, flags: readonly string[]): Options {
  const given = SPECS.flatMap(([name, spec]) => {
    const values = flags.filter((_, i) => i % 2 === 1 && flags[i - 1] === flagName(spec));
    const kept = name === "bind" && options.bind ? [options.bind] : [];
    return values.length ? [[name, [...kept, ...values].join(",")]] : [];
  });
  return { ...options, ...Object.fromEntries(given) };
}

export function OptionFields({ options, onChange }: { options: Options; onChange: (options: Options) => void }) {
  const values = new Map(Object.entries(options));
  return (
    <div className="option-fields">
      {SPECS.map(([name, spec]) => {
        const set = (value: string | boolean): void =>
          onChange({ ...options, [name]: value === "" ? undefined : value });
        const value = values.get(name);
        const flag = <code>{flagName(spec)}</code>;
        if (spec.type === "boolean") {
          return (
            <label key={name} className="check" title={spec.flagHelp}>
              <input type="checkbox" checked={value === false} onChange={({ target }) => set(!target.checked)} /> {flag}
            </label>
          );
        }
        return spec.choices ? (
          <label key={name} className="field" title={spec.help}>
            {flag}
            <select value={`${value ?? spec.choices[0]}`} onChange={({ target }) => set(target.value)}>
              {spec.choices.map((choice) => (
                <option key={choice}>{choice}</option>
              ))}
            </select>
          </label>
        ) : (
          <label key={name} className="field" title={spec.help}>
            {flag}
            <input
              type="text"
              spellCheck={false}
              placeholder={spec.help}
              value={`${value ?? ""}`}
              onChange={({ target }) => set(target.value)}
            />
          </label>
        );
      })}
    </div>
  );
}
