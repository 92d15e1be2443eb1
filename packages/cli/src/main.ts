#!/usr/bin/env node
import { version } from "../package.json";

// A reader that has seen enough, such as `head`, is no fault. Leaving this way also ends any agent.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

const argv = process.argv.slice(2);
if (argv.length === 1 && argv[0] === "--version") process.stdout.write(`${version}\n`);
else process.exitCode = await (await import("./program.ts")).main(argv, version);
