/** The subcommands and their flags. Each action is loaded when it runs, to keep the start quick. */
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { duration } from "./duration.ts";
import { EXIT, exitCodeOf } from "./exit.ts";
import { printable } from "./view/text.ts";

function number(min: number, max: number, whole = true): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? Number.NaN : Number(text);
    if (value >= min && value <= max && (!whole || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(`It must be a ${whole ? "whole " : ""}number from ${min} to ${max}.`);
  };
}

function timeLimit(text: string): number {
  const ms = duration(text);
  if (ms > 0) return ms;
  throw new InvalidArgumentError("It must be above 0.");
}

function list(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function withOutput(command: Command): Command {
  return command
    .addOption(new Option("--json", "print only the final snapshot").conflicts("events"))
    .option("--events", "print each event as a line of JSON");
}

function withStore(command: Command): Command {
  const help = "a SQLite file or a postgres:// URL (default: a file in your data folder)";
  return command.addOption(new Option("--store <path-or-url>", help).env("TURNWISE_STORE"));
}

/** What a script needs to give a run its input, to read its answer and to keep it within bounds. */
function withControl(command: Command): Command {
  return command
    .option("--stdin", "send standard input with the prompt")
    .addOption(
      new Option("--print", "print only the last turn's text (also: --print text)").conflicts(["json", "events"]),
    )
    .option("--schema <file>", "a JSON Schema for the answer; prints only the checked JSON")
    .option("--policy <file>", 'rules for every call, as JSON: {"allow": [...], "deny": [...], "otherwise": "ask"}')
    .option("--policy-kinds <kinds>", "settle for a policy that sees only these, such as command,write", list)
    .option("--timeout <time>", "stop after this much work, such as 90s or 5m", timeLimit)
    .option("--max-tokens <number>", "stop past this many tokens", number(1, Number.MAX_SAFE_INTEGER))
    .option("--max-usd <dollars>", "stop past this cost", number(0.000001, 1e9, false))
    .option("--max-calls <number>", "stop past this many tool calls", number(1, 1e9))
    .option("--prices <file>", 'dollars for a million tokens, as JSON: {MODEL or "*": {"input": 3, "output": 15}}')
    .addOption(
      new Option("--settings <which>", "none leaves out your and the repository's settings for the agent").choices([
        "none",
        "all",
      ]),
    )
    .option("--literal", "the prompt is only text: @path reads no file, and /name runs no command")
    .option("--no-reasoning", "don't ask the agent to show its reasoning");
}

function withHost(command: Command): Command {
  // `diff` and `undo` look for a session's files on this machine.
  const far = ["sandbox", "local", "track", "worktree"];
  return command
    .addOption(new Option("--ssh <destination>", "run the agent there").conflicts(["container", ...far]))
    .addOption(new Option("--container <name>", "run the agent in this running container").conflicts(far))
    .option("--engine <program>", "the container's engine, such as podman (default: docker)")
    .option("--host-arg <argument>", "an argument for ssh or the engine's exec (repeatable)", repeated)
    .option("--pass-env <name>", "send this variable over there, such as an API key (repeatable)", repeated)
    .addOption(new Option("--sandbox", "let the agent write only in --cwd and its own folder").conflicts("local"))
    .option("--writable <path>", "also let the sandbox write here (repeatable)", repeated)
    .option("--hide <path>", "hide this from the sandbox, besides ~/.ssh and ~/.gnupg (repeatable)", repeated)
    .option("--allow-host <host>", "limit the sandbox's network to these hosts (repeatable)", repeated);
}

function withSession(command: Command): Command {
  return withHost(withControl(withStore(withOutput(command))))
    .option("--adapter <package-or-path>", "a third party's adapter")
    .option("--command <path>", "the agent's program, if it is not the usual one on your PATH")
    .option("--cwd <folder>", "where the agent works")
    .option("--model <name>", "the model")
    .option("--mode <name>", "the agent's permission or working mode")
    .option("--instructions <text>", "added to the agent's system prompt")
    .option("--mcp-config <file>", 'a JSON file of MCP servers: {"mcpServers": {NAME: {command or url}}}')
    .option("--image <file>", "attach an image to the prompt (repeatable)", repeated)
    .addOption(
      new Option("--approve <policy>", "how to answer approvals (default: ask at a terminal, else deny)").choices([
        "ask",
        "allow",
        "deny",
      ]),
    )
    .option("--no-wait", "end with the turn, and don't wait for background work")
    .option("--track", "keep what each turn changes on disk, for `diff` and `undo`")
    .option("--record <file>", "save the frames, with keys, tokens and your home path redacted");
}

function withWeb(command: Command): Command {
  return command
    .option("--port <number>", "the port on 127.0.0.1; 0 picks a free one", number(0, 65_535))
    .option("--no-open", "don't open the browser");
}

function declare(program: Command, rest: string[], done: (code: number) => void): void {
  const stored = () => import("./commands/stored.ts");
  const kept = () => import("./commands/kept.ts");
  const run = () => import("./commands/run.ts");

  withSession(
    program
      .command("run")
      .summary("drive an agent")
      .description("Drives an agent through one prompt, or with none at a terminal, through a conversation.")
      .usage("[options] [prompt] [-- agent arguments]")
      .argument("[prompt]", "the prompt (default: standard input, if that is no terminal)")
      .addOption(new Option("--agent <name>", "see `turnwise agents` (default: claude)").conflicts("adapter")),
  )
    .option("--worktree <branch>", "work in a git worktree of this branch, which is made if need be")
    .option("--no-store", "keep nothing")
    .addOption(
      new Option("--detach", "leave it running in a keeper, and print its id").conflicts(["events", "print", "wait"]),
    )
    .action(async (prompt, flags) => done(await (await run()).run(prompt, { ...flags, rest })));

  withStore(withOutput(program.command("attach").description("follow and drive a session that a keeper runs")))
    .argument("<id>", "or its start")
    .argument("[prompt]")
    .addOption(new Option("--print", "print only the last turn's answer").conflicts(["json", "events"]))
    .addOption(
      new Option("--approve <policy>", "how to answer approvals (default: leave them to a person)").choices([
        "allow",
        "deny",
      ]),
    )
    .action(async (id, prompt, flags) => done(await (await kept()).attach(id, prompt, flags)));

  withStore(program.command("stop").description("end a session that a keeper runs").argument("<id>")).action(
    async (id, flags) => done(await (await kept()).stop(id, flags)),
  );

  program.command("keeper", { hidden: true }).action(async () => (await import("./commands/keeper.ts")).keeper());

  withOutput(program.command("replay").description("show a recording").argument("<file>"))
    .option("--adapter <package-or-path>", "a third party's adapter (default: by the header's protocol)")
    .option("--speed <factor>", "play in time, where 1 is as recorded", number(0.01, 1e6, false))
    .action(async (file, flags) => done(await (await import("./commands/replay.ts")).replay(file, flags)));

  program
    .command("agents")
    .description("list the agents, with each one's version, login, models and modes, or how to get it")
    .argument("[names...]", "only these, in full; exits with 3 unless each can be used")
    .option("--no-probe", "don't start the agents, and show only their versions")
    .option("--json", "print JSON")
    .action(async (names, flags) => done(await (await import("./commands/agents.ts")).agents(names, flags)));

  withWeb(
    withOutput(program.command("demo").description("watch the real Claude Code on a scripted model, with no key")),
  )
    .addOption(new Option("--web", "in the browser").conflicts(["json", "events"]))
    .action(async (flags) => done(await (await import("./commands/demo.ts")).demo(flags)));

  withStore(program.command("sessions").description("list stored sessions").argument("[words...]", "search for these"))
    .option("--agent <name>", "only this agent's")
    .option("--limit <number>", "how many", number(1, 1e6), 20)
    .option("--json", "print JSON")
    .action(async (words, flags) => done(await (await stored()).sessions(words, flags)));

  withStore(withOutput(program.command("show").description("show a stored session").argument("<id>", "or its start")))
    .option("--follow", "keep showing it while another process runs it")
    .action(async (id, flags) => done(await (await stored()).show(id, flags)));

  withSession(program.command("resume").description("continue a stored session").argument("<id>").argument("[prompt]"))
    .option("--local", "continue on this machine, unconfined, a session that ran with a host")
    .option("--fork", "continue in a copy")
    .addOption(new Option("--agent <name>", "with --hand-over, the agent that takes over").conflicts("adapter"))
    .option("--hand-over", "start the agent afresh, with the stored conversation as its context")
    .option("--rewind <turn>", "first forget this turn and all after it, counting from 1", number(1, 1e9))
    .action(async (id, prompt, flags) => done(await (await run()).resume(id, prompt, { ...flags, rest })));

  withStore(program.command("diff").description("show what a tracked session changed on disk").argument("<id>"))
    .argument("[turn]", "only this turn, counting from 1")
    .option("--json", "print JSON")
    .action(async (id, turn, flags) => done(await (await import("./commands/changes.ts")).diff(id, turn, flags)));

  withStore(program.command("undo").description("give the files back as they were before a turn").argument("<id>"))
    .argument("<turn>", "counting from 1, or the name of an earlier undo")
    .option("--rewind", "the agent forgets that turn and the later ones too")
    .option("--force", "overwrite files that someone else has changed since")
    .option("--adapter <package-or-path>", "with --rewind, a third party's adapter")
    .option("--command <path>", "with --rewind, the agent's program, if it is not the usual one on your PATH")
    .action(async (id, turn, flags) => done(await (await import("./commands/changes.ts")).undo(id, turn, flags)));

  withStore(program.command("export").description("write a stored session as JSON or Markdown").argument("<id>"))
    .addOption(
      new Option("--format <format>", "(default: by the output's name, else json)").choices(["json", "markdown", "md"]),
    )
    .option("-o, --output <file>", "(default: standard output)")
    .action(async (id, flags) => done(await (await stored()).exportSession(id, flags)));

  withStore(withOutput(program.command("import").description("store an agent's own transcripts as sessions")))
    .argument("<path>", "a transcript of Claude Code, Codex, Oh My Pi or pi, or a folder of them")
    .option("--adapter <package-or-path>", "also use the importers that a third party's adapter exports")
    .option("--dry-run", "only show it")
    .action(async (path, flags) => done(await (await import("./commands/import.ts")).importPath(path, flags)));

  withStore(program.command("rm").description("delete stored sessions").argument("<ids...>")).action(
    async (ids, flags) => done(await (await stored()).remove(ids, flags)),
  );

  withStore(program.command("prune").description("delete the stored sessions that have not been used for a time"))
    .requiredOption("--older-than <age>", "such as 12h, 30d or 8w", duration)
    .option("--agent <name>", "only this agent's")
    .option("--dry-run", "only list them")
    .option("--json", "print their summaries as JSON")
    .action(async (flags) => done(await (await import("./commands/prune.ts")).prune(flags)));

  withWeb(withStore(program.command("serve").description("serve sessions over HTTP, and open the inspector")))
    .argument("[recording]", "a recording to open")
    .option("--agent <name>", "offer only these agents (repeatable; default: those that are installed)", repeated)
    .option("--adapter <package-or-path>", "offer a third party's adapter too (repeatable)", repeated)
    .option("--cwd <folder>", "where sessions may work (repeatable; default: here)", repeated)
    .option(
      "--idle <duration>",
      "put an agent to sleep after this long with nothing to do; 0s is never (default: 15m)",
      duration,
    )
    .option("--keep", "run the sessions in keepers, so that they outlive the server")
    .option("--changes", "track changes on disk in a large folder too")
    .option("--no-changes", "take no checkpoints, so that turns have no diff or undo")
    .option("--peer <url>", "another server on this store, whose sessions the page may drive (repeatable)", repeated)
    .action(async (recording, flags) => done(await (await import("./commands/serve.ts")).serve(recording, flags)));
}

/** `--print` may name its only format. An optional value would take a prompt that follows it instead. */
function withoutPrintFormat(argv: string[]): string[] {
  return argv
    .filter((word, index) => word !== "text" || argv[index - 1] !== "--print")
    .map((word) => (word === "--print=text" ? "--print" : word));
}

/** Runs the command line, and gives its exit code. */
export async function main(argv: string[], version: string): Promise<number> {
  let exitCode: number = EXIT.success;
  const dashes = ["run", "resume"].includes(argv[0] ?? "") ? argv.indexOf("--") : -1;
  const program = new Command("turnwise")
    .description("One exact model of threads, turns and items for any coding agent.")
    .version(version)
    .showHelpAfterError("Add --help for usage.")
    .exitOverride();
  declare(program, dashes < 0 ? [] : argv.slice(dashes + 1), (code) => {
    exitCode = code;
  });
  try {
    await program.parseAsync(withoutPrintFormat(dashes < 0 ? argv : argv.slice(0, dashes)), { from: "user" });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;
    const { TurnwiseError } = await import("@turnwise/core");
    const known = error instanceof TurnwiseError;
    const text = known ? error.message : error instanceof Error ? (error.stack ?? error.message) : String(error);
    process.stderr.write(`turnwise: ${printable(text)}\n`);
    return known ? exitCodeOf(error.code) : EXIT.broken;
  }
}
