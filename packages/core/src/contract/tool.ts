import type { OutputOf, Schema } from "./schema.ts";

/** What a tool is told of its call. */
export interface ToolContext {
  /** Aborts at an interrupt, at the close, and when the agent no longer waits. */
  signal: AbortSignal;
  sessionId: string;
  /** The `tool` item that shows this call. */
  itemId: string;
}

/** A function of the app's that the agent can call. */
export interface Tool<Input = unknown> {
  /** Tells the model what the tool is for. */
  description: string;
  /** The schema of an object. Without one, the tool takes no input. */
  input?: Schema;
  /** Gives text, any JSON, or text and image parts as in a prompt. What it throws goes to the model as an error. */
  run(input: Input, context: ToolContext): unknown;
}

/** Defines a tool, with the type of `run`'s input inferred from the schema. */
export function tool<Given extends Schema>(
  definition: Tool<OutputOf<Given, Record<string, unknown>>> & { input?: Given },
): Tool<OutputOf<Given, Record<string, unknown>>> {
  return definition;
}
