import * as z from "zod";

const strings = z.record(z.string(), z.string());

const mcpServerSchema = z.union([
  z.strictObject({ command: z.string(), args: z.array(z.string()).optional(), env: strings.optional() }),
  z.strictObject({ url: z.string(), transport: z.enum(["http", "sse"]).optional(), headers: strings.optional() }),
]);
/** An MCP server for the agent to use: a program to start, or a URL. */
export type McpServer = z.infer<typeof mcpServerSchema>;

export const agentOptionsSchema = z.strictObject({
  model: z.string().optional(),
  /** The agent's own name for a permission or working mode. */
  mode: z.string().optional(),
  /** Added to the agent's system prompt. */
  instructions: z.string().optional(),
  mcpServers: z.record(z.string(), mcpServerSchema).optional(),
  /** The `resumeToken` of an earlier session. */
  resume: z.string().optional(),
  /** With `resume`: continue in a copy, and leave the earlier conversation as it is. */
  fork: z.boolean().optional(),
  /** `none` leaves out the user's and the repository's settings for the agent: hooks, MCP servers and permissions. */
  settings: z.enum(["none", "all"]).optional(),
  /** Asks the agent to show its reasoning, which some hide by default. */
  reasoning: z.boolean().optional(),
  /** A prompt is only text: `@path` reads no file, and `/name` runs no command. */
  literalPrompts: z.boolean().optional(),
});
/** The options that an adapter passes on to its agent. Each needs the capability of the same name. */
export type AgentOptions = z.infer<typeof agentOptionsSchema>;
