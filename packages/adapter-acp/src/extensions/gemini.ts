/** Gemini CLI. */
import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import { wordsOf } from "../provider-words.ts";
import type { Fields } from "../values.ts";
import type { AcpCall, AcpExtension } from "./extension.ts";
import { agentName, chunkText } from "./helpers.ts";

/** A change of mode comes as if the model had said it. */
const MODE_CHANGE = /^\[MODE_UPDATE\] (\S+)$/;
/** Each thought begins with its subject in bold, even an empty one. */
const NO_SUBJECT = "****\n";
/** What it put in its model's history as the user's, and replays as such. */
const NOT_A_PROMPT = /^(?:<session_context>\n.*<\/session_context>|(?:\[Function Response: [\w.-]+\]\s*)+)$/s;
/** Its own words about a failed model call come as a thought. */
const RETRY = /^(?:_\[(Stream interrupted\..*)\]_$|\[Retry \d+\/\d+\] )/;
const RETRY_CAUSE = /^(\[Retry \d+\/\d+\] )(.*)(\. Retrying in \d+s\.\.\.)$/s;
const FETCH = /^(?:Fetching content from: (.*)|Processing URLs and instructions from prompt: "(.*)(?<!\.\.\.)")$/s;

function withText(update: Fields, text: string): Fields {
  return { ...update, content: { type: "text", text } };
}

function withPlainCause(notice: string): string {
  const [, attempt, cause, delay] = RETRY_CAUSE.exec(notice) ?? [];
  return cause === undefined ? notice : `${attempt}${wordsOf(cause).replace(/\.$/, "")}${delay}`;
}

/** No call has a name or an input, so the title must do. */
function fromTitle(call: AcpCall): AcpCall | undefined {
  const { toolCallId, kind, locations } = call;
  const title = call.title ?? "";
  if (kind === "search") {
    const query = /^Searching the web for: "(.*)"$/s.exec(title)?.[1];
    if (query !== undefined) return { ...call, kind: "fetch", rawInput: { query } };
    // It searches nothing but the session's folders.
    return locations?.length ? undefined : { ...call, locations: [{ path: "." }] };
  }
  if (kind === "fetch") {
    const [, url, prompt] = FETCH.exec(title) ?? [];
    const urls = url ? [url] : prompt?.split(/\s+/).filter((word) => word.includes("://"));
    return urls ? { ...call, rawInput: { urls } } : undefined;
  }
  const mcp = fieldsOf(fieldsOf(fieldsOf(call._meta)["gemini-cli"]).mcp);
  const tool = stringOf(mcp.tool_name) ?? (kind === "other" ? /^([\w.-]+)(?:\(|$)/.exec(title)?.[1] : undefined);
  const end = tool && toolCallId.startsWith("mcp_") ? toolCallId.indexOf(`_${tool}`, 5) : -1;
  const server = stringOf(mcp.server_name) ?? (end > 0 ? toolCallId.slice(4, end) : undefined);
  return tool && server ? { ...call, name: `mcp__${server}__${tool}` } : undefined;
}

function usageByModel(quota: unknown): Fields {
  const models = listOf(fieldsOf(quota).model_usage).map((each) => {
    const { model, token_count: counts } = fieldsOf(each);
    return [model, { inputTokens: fieldsOf(counts).input_tokens, outputTokens: fieldsOf(counts).output_tokens }];
  });
  return Object.fromEntries(models);
}

export const gemini: AcpExtension = (client) => {
  let present = false;
  let modes: unknown[] = [];
  /** The turn waits for the model, and not for a tool. A cancel then takes the whole turn out of the history. */
  let inModelCall = true;
  let calledTools = false;

  function readModes(result: Fields): undefined {
    modes = listOf(fieldsOf(result.modes).availableModes).map((mode) => fieldsOf(mode).id);
  }

  return {
    call(call) {
      if (!present) return undefined;
      inModelCall = (call.status === "completed" || call.status === "failed") && !client.cancelled;
      calledTools = true;
      return fromTitle(call);
    },
    updates: {
      agent_message_chunk(update) {
        const text = chunkText(update);
        const mode = text.startsWith("[") && update.messageId === undefined ? MODE_CHANGE.exec(text)?.[1] : undefined;
        return modes.includes(mode) && mode ? { sessionUpdate: "current_mode_update", currentModeId: mode } : undefined;
      },
      agent_thought_chunk(update) {
        const text = chunkText(update);
        if (present && fieldsOf(update._meta).retry === true) client.supersedeMessage();
        const retry = present ? RETRY.exec(text) : null;
        if (retry) return { sessionUpdate: "notice", severity: "warning", title: retry[1] ?? withPlainCause(text) };
        const untitled = update.messageId === undefined && text.startsWith(NO_SUBJECT);
        return untitled ? withText(update, text.slice(NO_SUBJECT.length)) : undefined;
      },
      user_message_chunk: (update) =>
        update.messageId === undefined && NOT_A_PROMPT.test(chunkText(update)) ? null : undefined,
      usage_update({ used }) {
        // This is one model call's input and output together. The turn's end tells them apart.
        if (present) client.countUsage({ inputTokens: used, outputTokens: 0 });
        return undefined;
      },
    },
    results: {
      initialize(result) {
        present = agentName(result) === "gemini-cli";
        if (present) client.sendContextAsText();
        return undefined;
      },
      "session/new": readModes,
      "session/load"(result) {
        inModelCall = true;
        calledTools = false;
        return readModes(result);
      },
      "session/prompt"(result) {
        const { stopReason, _meta } = result;
        const forgotten = stopReason === "cancelled" ? inModelCall : stopReason === "error" && !calledTools;
        if (present && forgotten) client.promptForgotten();
        inModelCall = true;
        calledTools = false;
        return present ? { ...result, usageByModel: usageByModel(fieldsOf(_meta).quota) } : undefined;
      },
    },
  };
};
