import { TurnwiseError } from "@turnwise/core";
import type { ConnectContext, Connection, Signal } from "@turnwise/core/adapter";
import { MODES } from "./capabilities.ts";
import { mayBeUnsaved } from "./checkpoint.ts";
import { installExtension } from "./extension/install.ts";
import type { Dialect } from "./wire.ts";

/** How to start the agent. */
export interface OmpOptions {
  /** The program. The default is `omp`, or `pi`, from the `PATH`. */
  command?: string;
  /** More arguments. They come before turnwise's own, so they can name a script for `command` to run. */
  args?: string[];
}

const AGENTS = {
  omp: {
    // Unlike `rpc`, this mode offers the model the `ask` tool.
    mode: "rpc-ui",
    resume: "--resume",
    install: "npm install -g bun @oh-my-pi/pi-coding-agent",
  },
  pi: { mode: "rpc", resume: "--session", install: "npm install -g @earendil-works/pi-coding-agent" },
};
const TRUSTED = "--trusted-extension";
/** A session's header is its first or second line. */
const HEADER_BYTES = 4096;

/** Starts the agent, with turnwise's extension for as long as it runs. */
export async function connect(dialect: Dialect, own: OmpOptions, context: ConnectContext): Promise<Connection> {
  const args = [...(own.args ?? []), ...(await argumentsOf(dialect, context))];
  if (context.probing) await reportVersion(dialect, own, context);
  const extension = await installExtension(dialect, context);
  // With this flag OMP loads no other extension, and exits if this one fails.
  const trusted = args.includes(TRUSTED) || (dialect === "omp" && context.options.settings === "none");
  if (extension) args.push(trusted ? TRUSTED : "--extension", extension.path);
  try {
    const connection = await context.spawn({ ...programOf(dialect, own), args });
    return { ...connection, close: () => connection.close().finally(() => extension?.remove()) };
  } catch (error) {
    await extension?.remove();
    throw error;
  }
}

/** Neither protocol has the agent's version, so the decoder is given it as a line of turnwise's own. */
async function reportVersion(dialect: Dialect, own: OmpOptions, context: ConnectContext): Promise<void> {
  const args = [...(own.args ?? []), "--version"];
  await new Promise<void>((resolve, reject) => {
    const receive = (signal: Signal): void => {
      const version = signal.ch === "out" ? /\d+\.\d+\.\d+\S*/.exec(signal.line)?.[0] : undefined;
      if (version) context.receive({ ch: "out", line: JSON.stringify({ type: "turnwise_version", version }) });
      if (signal.ch === "exit") resolve();
    };
    context.spawn({ ...programOf(dialect, own), args, input: "", receive }).catch(reject);
  });
}

function programOf(dialect: Dialect, own: OmpOptions): { command: string; install: string } {
  return { command: own.command ?? dialect, install: AGENTS[dialect].install };
}

async function argumentsOf(dialect: Dialect, context: ConnectContext): Promise<string[]> {
  const { model, mode, instructions, resume, fork, settings } = context.options;
  const agent = AGENTS[dialect];
  const args = ["--mode", agent.mode];
  if (model !== undefined) args.push("--model", model);
  // OMP only logs a mode that it doesn't know, and then asks for nothing.
  if (mode !== undefined && !MODES.has(mode)) {
    throw new TurnwiseError("invalid_argument", `OMP's mode is one of ${[...MODES.keys()].join(", ")}, not "${mode}"`);
  }
  if (mode !== undefined) args.push("--approval-mode", mode);
  // With a space before it, the text is not taken for a flag or for the path of a file to read.
  if (instructions) args.push("--append-system-prompt", ` ${instructions}`);
  if (settings === "none" && dialect === "pi") args.push("--no-extensions", "--no-approve");
  const file = resume === undefined ? undefined : await sessionFile(resume, context);
  if (file !== undefined) args.push(fork ? "--fork" : agent.resume, file);
  else if (context.probing) args.push("--no-session");
  return args;
}

/**
 * Given a file that is missing or holds no session, both agents would start afresh in it, and say nothing. That is right
 * only for a stored session that ended before the agent had anything to save.
 */
async function sessionFile(token: string, { host, previous }: ConnectContext): Promise<string | undefined> {
  const path = await host.realpath(token);
  if (path === undefined) {
    if (previous && mayBeUnsaved(previous.turns)) return undefined;
    throw new TurnwiseError("resume_failed", `${token} is gone, or the agent stopped before it had saved anything`);
  }
  const head = await host.read(path, 0, HEADER_BYTES).catch((cause: unknown) => {
    throw new TurnwiseError("resume_failed", `${token} can't be read`, { cause });
  });
  if (!/"type":\s*"session"/.test(new TextDecoder().decode(head))) {
    throw new TurnwiseError("resume_failed", `${token} holds no session`);
  }
  return path;
}
