/**
 * How turnwise and its extension talk over the agent's RPC. The extension tells through `setStatus` and asks through an
 * `input` dialog, each with JSON as its text. turnwise gives orders as a slash command, which runs at once.
 */
import type { ToolDefinition } from "@turnwise/core/adapter";

/** The status key, the dialog's title and the command's name. */
export const CHANNEL = "turnwise";

/** The `customType` of text that the model sees and that is no prompt. */
export const CONTEXT_MESSAGE = "turnwise-context";

/** The server that the items of the app's tools name. A result's `details` have it too, for an import to find. */
export const APP_SERVER = "app";

/** Comes before the name of an app's tool that would replace one of the agent's own. */
export const APP_PREFIX = "app__";

/** Begins the result of a call that a policy denied. The reason follows. */
export const DENIAL = "Tool call denied: ";

/** What one session's extension is told. */
export interface ExtensionConfig {
  omp: boolean;
  /** The extension's own folder, which it removes when the agent exits. */
  folder: string;
  /** An order without it is ignored, so a prompt that a user typed is never one. */
  key: string;
  /** The app's tools, under the names that the model is offered. */
  tools: ToolDefinition[];
  policy: boolean;
  noSettings: boolean;
  literalPrompts: boolean;
}
