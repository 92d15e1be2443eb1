#!/usr/bin/env node
import { version } from "../package.json";

// A reader that closes the pipe early, such as `head`, is not an error. Exiting here also ends any agent.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

const argv = process.argv.slice(2);
if (argv.length === 1 && argv[0] === "--version") process.stdout.write(`${version}\n`);
else process.exitCode = await (await import("./program.ts")).main(argv, version);
