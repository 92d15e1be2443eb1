import { readFileSync } from "node:fs";
import { acp } from "@turnwise/adapter-acp";
import { test } from "vitest";
import { checkLedger, decodedBy, factsFor, installedFile, namedIn, schemaValues } from "./ledger/index.ts";

const SCHEMAS = [1, 2].map((version) =>
  installedFile("declarations", `@agentclientprotocol/sdk/schema/v${version}/schema.unstable.json`),
);
const SOURCE = "packages/adapter-acp/src";
const adapter = acp({ command: "none" });
const PROMPT = { $in: { id: 1, method: "session/prompt", params: { sessionId: "s", prompt: [] } } };

/** The values of both versions of the protocol. */
function published(definition: string, path?: string): string[] {
  return [...new Set(SCHEMAS.flatMap((schema) => schemaValues(schema, definition, { path })))];
}

function update(fields: object): object {
  return { method: "session/update", params: { sessionId: "s", update: fields } };
}

test("session updates", () => {
  const inCode = namedIn(`${SOURCE}/conversation.ts`);
  const decoded = decodedBy(adapter, (sessionUpdate) => [PROMPT, update({ sessionUpdate })]);
  // These report nothing until there is more to them than their name.
  const quiet = ["config_option_update", "current_mode_update", "session_info_update", "replay_complete"];
  checkLedger({
    values: published("SessionUpdate", "sessionUpdate"),
    mapped: (value) => (quiet.includes(value) ? inCode(value) : decoded(value)),
    ignored: {
      cursor_update: "A position for resuming a broken stream, which stdio doesn't have.",
      prompt_suggestions_update: "Suggestions for the next prompt are no part of the conversation.",
    },
  });
});

test("the methods that an agent calls", () => {
  const isNotification = namedIn(`${SOURCE}/decoder.ts`);
  const values = SCHEMAS.flatMap((schema) => {
    const definitions = Object.values<Record<string, string>>(JSON.parse(readFileSync(schema, "utf8")).$defs);
    return definitions.filter((each) => each["x-method"] && each["x-side"] !== "agent").map((each) => each["x-method"]);
  });
  checkLedger({
    values: [...new Set(values)],
    mapped: (method) =>
      isNotification(method) || !JSON.stringify(factsFor(adapter, [{ id: 0, method }])).includes("lacks"),
    ignored: {
      "proxy/*": "For a component between a client and an agent.",
      "elicitation/complete": "Ends a URL elicitation, which is not offered.",
      "mcp/message": "For MCP servers over ACP. The app's tools are a stdio server, which every agent takes.",
    },
  });
});

test("stop reasons", () => {
  const shown = "The turn completes, and has it as its `stopReason`.";
  checkLedger({
    values: [
      ...schemaValues(SCHEMAS[0], "StopReason"),
      ...schemaValues(SCHEMAS[1], "StateUpdate", { path: "stopReason" }),
    ],
    mapped: namedIn(`${SOURCE}/turns.ts`),
    ignored: { end_turn: shown, max_tokens: shown, max_turn_requests: shown },
  });
});

test("kinds, statuses and content of tool calls", () => {
  const mapped = namedIn(`${SOURCE}/calls`, `${SOURCE}/content.ts`);
  checkLedger({ values: published("ToolKind"), mapped, ignored: { switch_mode: "A plain `tool` item." } });
  const running = "The item runs until the call ends.";
  checkLedger({ values: published("ToolCallStatus"), mapped, ignored: { pending: running, paused: running } });
  checkLedger({
    values: published("ToolCallContent", "type"),
    mapped: namedIn(...["calls/changes.ts", "calls/command.ts", "content.ts"].map((file) => `${SOURCE}/${file}`)),
    ignored: { session: "Points at a child session, which `subagent_update` announces." },
  });
});

test("content blocks", () => {
  checkLedger({
    values: published("ContentBlock", "type"),
    mapped: namedIn(`${SOURCE}/content.ts`),
    ignored: { skill: "Shown by its name, as any unknown block is." },
  });
});

test("kinds of permission", () => {
  const ask = (kind: string): object => ({
    id: 0,
    method: "session/request_permission",
    params: { sessionId: "s", options: [{ optionId: "o", kind }] },
  });
  checkLedger({
    values: published("PermissionOptionKind"),
    mapped: decodedBy(adapter, (kind) => [PROMPT, ask(kind)]),
    ignored: { reject_once: "A denial, as any unknown kind is." },
  });
});
