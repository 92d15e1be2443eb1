export { type AgentRunOptions, runAgent } from "./agent.ts";
export { toAgUiMessages } from "./messages.ts";
export { type RunOptions, toAgUiEvents } from "./run.ts";
