import { TurnwiseError } from "@turnwise/core";
import type { ConnectContext, Launch } from "@turnwise/core/adapter";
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
/** OMP only logs a mode that it doesn't know, and then asks for nothing. */
const APPROVAL_MODES = ["always-ask", "write", "yolo"];
/** A session's header is its first or second line. */
const HEADER_BYTES = 4096;

/** The command line for a session's options. */
export async function launchOf(dialect: Dialect, own: OmpOptions, context: ConnectContext): Promise<Launch> {
  const { model, mode, instructions, resume, fork } = context.options;
  const agent = AGENTS[dialect];
  const args = [...(own.args ?? []), "--mode", agent.mode];
  if (model !== undefined) args.push("--model", model);
  if (mode !== undefined) {
    if (!APPROVAL_MODES.includes(mode)) {
      throw new TurnwiseError("invalid_argument", `OMP's mode is one of ${APPROVAL_MODES.join(", ")}, not "${mode}"`);
    }
    args.push("--approval-mode", mode);
  }
  // With a space before it, the text is not taken for a flag or for the path of a file to read.
  if (instructions) args.push("--append-system-prompt", ` ${instructions}`);
  if (resume !== undefined) args.push(fork ? "--fork" : agent.resume, await sessionFile(resume, context));
  return { command: own.command ?? dialect, args, install: agent.install };
}

/** Given a file that is missing or holds no session, both agents would start afresh in it, and say nothing. */
async function sessionFile(token: string, { host }: ConnectContext): Promise<string> {
  const path = await host.realpath(token);
  if (path === undefined) {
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
