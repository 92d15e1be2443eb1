import type { AgentOptions, CallKind, Capability, ImagePart, JsonSchema, Usage } from "@turnwise/core";

/** How a call of the fake agent went. */
export interface FakeResult {
  /** `declined` by the policy or the app. */
  status: "completed" | "failed" | "declined";
  /** What a model would be told: the output, the error, or the reason for the denial. */
  output: string;
}

/** What a command of the fake agent seems to do. */
export interface FakeCommand {
  output?: string;
  /** The default is 0. */
  exitCode?: number;
  /** The command runs until this has settled. */
  until?: Promise<unknown>;
  /** The call returns once the command has started, and the command may outlast the turn. */
  background?: boolean;
}

/** What the fake agent, or one of its subagents, can do. Whatever waits rejects when the work is stopped. */
export interface FakeWork {
  readonly cwd: string;
  /** Aborts when this work is interrupted, stopped or over, or the session closes. */
  readonly signal: AbortSignal;
  /** One message. A list is streamed chunk by chunk. */
  say(text: string | string[]): void;
  /** Like `say`, for reasoning. */
  think(text: string | string[]): void;
  /** Reports what one call of a model spent. */
  spend(usage: Usage): void;
  /** Asks the policy, or else for approval, and runs nothing. */
  command(line: string, outcome?: FakeCommand): Promise<FakeResult>;
  /** Asks in the same way, and then really writes a file below `cwd`. */
  write(path: string, text: string): Promise<FakeResult>;
  /** Asks the policy, if there is one, and really reads a file below `cwd`. */
  read(path: string): Promise<FakeResult>;
  /** Asks as for a command, and fetches nothing. */
  fetch(url: string, output?: string): Promise<FakeResult>;
  /** Really calls one of the app's tools. */
  tool(name: string, input?: unknown): Promise<FakeResult>;
  /** Asks the user, and gives their answers, or `undefined` if they declined. With no choices, any text is one. */
  ask(question: string, options?: { choices?: string[]; multiple?: boolean }): Promise<string[] | undefined>;
  /** Runs `script` in a thread of its own. Its last message is its report. */
  subagent(
    description: string,
    script: (work: FakeWork) => unknown,
    options?: { background?: boolean },
  ): Promise<FakeResult>;
  /** Waits for a promise, or so many milliseconds, or with neither until the work is stopped. */
  wait(until?: Promise<unknown> | number): Promise<void>;
}

/** One turn of the fake agent. It ends when the script does, and fails if the script throws. */
export interface FakeTurn extends FakeWork {
  readonly prompt: string;
  readonly images: ImagePart[];
  /** The earlier prompts and steers that the agent remembers, after any resume, fork or rewind. */
  readonly history: string[];
  /** What the answer must fit, if the prompt had an `output` schema. */
  readonly schema?: JsonSchema;
  /** After a hand-over, what the agent is told of the earlier conversation. */
  readonly context?: string;
  /** The session's options, with the `model` and `mode` as they are at the turn's start. */
  readonly options: AgentOptions;
  /** Says a value as JSON. */
  answer(value: unknown): void;
  /** Waits for the next steer of this turn, and gives its text. */
  nextSteer(): Promise<string>;
  /** The agent dies, as if its process had exited with code 1. */
  crash(): void;
}

/** Options of {@link fakeAgent}. */
export interface FakeAgentOptions {
  /** The default is `fake`. */
  name?: string;
  /** Capabilities that the agent lacks. */
  without?: Capability[];
  /** The default is all of them. */
  policyKinds?: CallKind[];
  /** With `false`, `info.auth` says so and every turn fails with `auth_required`. */
  loggedIn?: boolean;
}
