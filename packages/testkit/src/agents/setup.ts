import type { Adapter, AgentOptions } from "@turnwise/core";
import type { SessionOptions } from "@turnwise/core/node";
import type { ModelRequest, Reply, ToolCall } from "../model/script.ts";
import type { ScriptedModelOptions } from "../model/server.ts";
import type { PinnedAgentName } from "./pinned.ts";
import type { Sandbox } from "./sandbox.ts";

/** The calls by which a model has one agent do the common things. */
export interface AgentTools {
  shell(command: string): ToolCall;
  /** Starts a command that runs on after the call returns. */
  backgroundShell?(command: string): ToolCall;
  /** Creates a file. `path` is absolute. */
  write(path: string, text: string): ToolCall;
  /** Reads a text file. `path` is absolute. */
  read?(path: string): ToolCall;
  /** Fetches a page. */
  fetch?(url: string): ToolCall;
  /** Starts a subagent. An agent that has only one kind may ignore `background`. */
  subagent?(task: { description: string; prompt: string; background: boolean }): ToolCall;
  /** Where every subagent starts in the background: waits for the one whose launch `request` reports. */
  awaitSubagent?(request: ModelRequest): ToolCall;
  /** How a subagent hands in its result, if not as plain text. */
  report?(text: string): Reply;
  /** Asks the user to pick one of the choices. */
  question?(question: { text: string; choices: string[] }): ToolCall;
  /** Calls an MCP server's tool. The default is the offered tool whose name ends in `tool`. */
  mcp?(server: string, tool: string, input: Record<string, unknown>): ToolCall;
  /** Calls one of the app's tools. The default is the offered tool whose name ends in `tool`, or else `mcp("app", …)`. */
  app?(tool: string, input: Record<string, unknown>): ToolCall;
}

/** The options, `{}` for none, that go with what a set-up has just written into the sandbox. */
export type Arrangement = SessionOptions | Promise<SessionOptions>;

/** What {@link AgentSetup.prepare} is given. */
export interface SetupContext {
  /** The pinned agent's executable, or the set-up's `name` if it has no `pinned`. */
  command: string;
  /** The scripted model's address, with no path. */
  modelUrl: string;
  sandbox: Sandbox;
  /** The agent must ask before it runs a command that changes a file. Otherwise it is free to ask or not. */
  approvals: boolean;
}

/** What {@link AgentSetup.prepare} gives. */
export interface PreparedAgent {
  adapter: Adapter;
  /** Added to the sandbox's environment. */
  env?: Record<string, string>;
  /** The defaults of each session. */
  options?: AgentOptions;
}

/** How to run one real agent against the scripted model. */
export interface AgentSetup<Tools extends AgentTools = AgentTools> extends ScriptedModelOptions {
  name: string;
  /** Leave it out for an agent of your own, and give your adapter that agent's absolute path. */
  pinned?: PinnedAgentName;
  /** Writes the agent's settings into the sandbox, and makes its adapter. */
  prepare(context: SetupContext): PreparedAgent | Promise<PreparedAgent>;
  tools: Tools;
  /** Writes repository settings that allow every call, and gives the options of the agent's most permissive mode. */
  permissive?(sandbox: Sandbox): Arrangement;
  /** Writes repository and user settings, such as a hook or an MCP server, that run `sh SCRIPT` by a first turn's end. */
  runFromSettings?(sandbox: Sandbox, script: string): Arrangement;
  /** Takes the agent's login away. In the `env` that it gives, `undefined` removes a variable. */
  logOut?(sandbox: Sandbox): Arrangement;
  /** Whether a request asks the model to show its reasoning, for an agent that doesn't by default. */
  asksForReasoning?(request: ModelRequest): boolean;
  /** What differs when the agent runs as it is installed: on its default model name, with only the model's address set. */
  defaults?: Partial<Pick<AgentSetup, "prepare" | "tools" | "side">>;
}
