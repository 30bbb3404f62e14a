import { Dialog } from "../ui/dialog.tsx";

const SHORTCUTS: readonly (readonly [keys: readonly string[], effect: string])[] = [
  [["←", "→"], "The previous or next pass"],
  [["↑", "↓"], "The same, or the next row of a table; in the IR, they scroll"],
  [["P", "N"], "The previous or next change in a diff"],
  [["/"], "Search"],
  [["Enter"], "The next match, or with Shift the previous"],
  [["Esc"], "Leave the search, or close a dialog"],
  [["?"], "This list"],
];

export function Shortcuts({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl className="facts">
        {SHORTCUTS.map(([keys, effect]) => (
          <div key={effect}>
            <dt className="inline">
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{effect}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
