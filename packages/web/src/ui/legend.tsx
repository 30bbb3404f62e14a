export function Legend({ series }: { series: readonly { readonly name: string; readonly colour: string }[] }) {
  return (
    <ul className="legend">
      {series.map(({ name, colour }) => (
        <li key={name} style={{ "--swatch": colour }}>
          {name}
        </li>
      ))}
    </ul>
  );
}
