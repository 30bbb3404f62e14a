/** The `passmill` command. Only the code of the subcommand that is asked for is loaded, to keep start-up short. */

const args = process.argv.slice(2);
const optArgs = args[0] === "opt" ? args.slice(1) : args.join(" ") === "help opt" ? ["--help"] : undefined;

if (optArgs) {
  const { opt } = await import("./commands/opt.ts");
  process.exitCode = opt(optArgs);
} else {
  const { run } = await import("./program.ts");
  process.exitCode = await run(args);
}
