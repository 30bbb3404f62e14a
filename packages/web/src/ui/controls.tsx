import { Check, Copy, type LucideIcon, Search } from "lucide-react";
import { type ComponentProps, type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import { useHotkeys } from "react-hotkeys-hook";

export function IconButton(props: { icon: LucideIcon; label: string } & ComponentProps<"button">) {
  const { icon: Icon, label, className = "", ...rest } = props;
  return (
    <button type="button" className={`icon-button ${className}`} aria-label={label} title={label} {...rest}>
      <Icon size={16} />
    </button>
  );
}

/** Absent over plain HTTP to another machine, where a page has no clipboard. */
export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState<string>();
  const copy = (): Promise<void> => navigator.clipboard.writeText(text).then(() => setCopied(text));
  if (!isSecureContext) return null;
  return (
    <IconButton
      icon={copied === text ? Check : Copy}
      label={label}
      onClick={copy}
      onBlur={() => setCopied(undefined)}
    />
  );
}

interface Choice<Value> {
  readonly value: Value;
  readonly title: string;
  readonly count?: number;
}

export function Segmented<Value>(props: {
  label: string;
  choices: readonly Choice<Value>[];
  value: Value;
  onChange: (value: Value) => void;
}) {
  return (
    <fieldset className="segmented" aria-label={props.label}>
      {props.choices.map(({ value, title, count }) => (
        <button key={title} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {title} {count !== undefined && <span className="count">{count.toLocaleString()}</span>}
        </button>
      ))}
    </fieldset>
  );
}

/** Browsers limit how often the URL may change, and the text ends up there. */
const TYPING_MS = 120;

export function SearchBox(props: {
  label: string;
  value: string | undefined;
  onChange: (value: string | undefined) => void;
  onEnter?: (isBackwards: boolean) => void;
  /** A page's second search box leaves `/` to the first. */
  isMinor?: boolean;
  children?: ReactNode;
}) {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  const commit = (): void => {
    if (typed !== undefined) props.onChange(typed || undefined);
  };
  const onPause = useEffectEvent(commit);
  if (typed === (props.value ?? "")) setTyped(undefined);
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(onPause, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  useHotkeys("/", () => input.current?.select(), {
    useKey: true,
    ignoreModifiers: true,
    preventDefault: true,
    enabled: !props.isMinor,
  });
  return (
    <label className="search">
      <Search size={14} />
      <input
        ref={input}
        type="search"
        aria-label={props.label}
        placeholder={props.label}
        spellCheck={false}
        value={typed ?? props.value ?? ""}
        onChange={({ target }) => setTyped(target.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter" && typed === undefined) props.onEnter?.(event.shiftKey);
          else if (event.key === "Enter") commit();
          else if (event.key === "Escape") event.currentTarget.blur();
        }}
      />
      {props.children ?? (!props.isMinor && !props.value && <kbd className="wide-only">/</kbd>)}
    </label>
  );
}

export function ShowMore({ hidden, onClick }: { hidden: number; onClick: () => void }) {
  return (
    hidden > 0 && (
      <button type="button" className="link" onClick={onClick}>
        Show {hidden.toLocaleString()} more
      </button>
    )
  );
}
