export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --line: #e2e5ea; --text: #1b1f27; --dim: #5b6472;
  --accent: #4263d8; --good: #17753b; --bad: #c22a2f; --warn: #8f5c00;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1217; --card: #181c23; --line: #2a303a; --text: #e5e8ed; --dim: #9aa3b1;
    --accent: #7c98f5; --good: #5bcb83; --bad: #ff8585; --warn: #e8b54f;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1240px; margin: 0 auto; padding: 36px 24px 56px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
code, pre { font: 12.5px/1.55 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
h1, h2, p, dl, dd, pre { margin: 0; }
.good { --tone: var(--good); } .bad { --tone: var(--bad); } .warn { --tone: var(--warn); } .plain { --tone: var(--text); }
.top { padding-left: 16px; border-left: 4px solid var(--tone); }
.top p { color: var(--dim); font-size: 12px; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; }
.top code { display: block; color: var(--dim); white-space: pre-wrap; overflow-wrap: anywhere; }
h1 { margin: 2px 0 6px; font-size: 23px; line-height: 1.25; }
dl { display: flex; flex-wrap: wrap; gap: 16px; margin: 24px 0 16px; }
dl div, section { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
dl div { flex: 1 1 150px; padding: 12px 16px; }
dt, section p, th { color: var(--dim); font-size: 12.5px; }
dd { color: var(--tone); font-size: 22px; font-weight: 600; white-space: nowrap; }
main { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 16px; }
section { grid-column: 1 / -1; overflow: hidden; }
@media (min-width: 960px) { .half { grid-column: auto; } }
section header { display: flex; gap: 16px; align-items: center; justify-content: space-between; padding: 14px 16px 10px; }
h2 { font-size: 15px; overflow-wrap: anywhere; }
input { width: 220px; max-width: 45%; padding: 5px 10px; border: 1px solid var(--line); border-radius: 6px; background: var(--page); color: inherit; font: inherit; }
.scroll { max-height: 680px; overflow: auto; outline-offset: -2px; }
table { width: 100%; border-spacing: 0; }
th { position: sticky; top: 0; background: var(--card); font-weight: 600; text-align: left; white-space: nowrap; }
th, td { padding: 6px 16px; border-bottom: 1px solid var(--line); vertical-align: baseline; }
tbody tr:last-child td { border-bottom: 0; }
tbody tr:hover { background: var(--page); }
td code { display: inline-block; vertical-align: top; padding-top: 1px; width: max-content; max-width: 56ch; overflow-wrap: anywhere; }
.number { text-align: right; white-space: nowrap; }
.half .share { width: 45%; }
.share div { display: flex; gap: 10px; align-items: baseline; white-space: nowrap; }
.share i { flex: 1; min-width: 48px; height: 8px; border-radius: 4px; background: var(--line); }
.share b { display: block; height: 100%; border-radius: 4px; background: var(--accent); }
.share span { min-width: 6ch; text-align: right; }
.tag { padding: 1px 8px; border-radius: 10px; background: color-mix(in srgb, var(--tone) 12%, transparent); color: var(--tone); font-size: 12.5px; font-weight: 600; white-space: nowrap; }
pre { width: max-content; min-width: 100%; padding: 8px 0; border-top: 1px solid var(--line); }
pre span { display: block; padding: 0 16px; }
.place { color: var(--dim); }
.added { background: color-mix(in srgb, var(--good) 15%, transparent); }
.removed { background: color-mix(in srgb, var(--bad) 15%, transparent); }
@media print { .scroll { max-height: none; } input { display: none; } }
`;
