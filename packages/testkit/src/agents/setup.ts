import type { Adapter, AgentOptions } from "@turnwise/core";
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
}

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
}
