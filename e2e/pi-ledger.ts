/** The ledgers that pi and OMP share. */
import type { Adapter } from "@turnwise/core";
import { test } from "vitest";
import { checkLedger, declaredValues, decodedBy, factsFor, namedIn } from "./ledger/index.ts";

const SOURCE = "packages/adapter-omp/src";

/** The declaration files of one agent. */
interface Declarations {
  events: string;
  rpc: string;
  entries: string;
  ai: string;
}

type Ignored = Partial<
  Record<"events" | "roles" | "entries" | "blocks" | "updates" | "stopReasons", Record<string, string>>
>;

const assistant = (fields: object): object => ({
  type: "message_end",
  message: { role: "assistant", content: [], ...fields },
});

export function familyLedger(adapter: Adapter, files: Declarations, ignored: Ignored): void {
  const typesOf = (file: string, name: string, path = "type"): string[] => declaredValues(file, name, { path });

  test("events", () => {
    const mapped = namedIn(`${SOURCE}/rpc/events.ts`, `${SOURCE}/rpc/decoder.ts`);
    checkLedger({
      values: typesOf(files.events, "AgentSessionEvent"),
      mapped: (type) => !/^turn_/.test(type) && mapped(type),
      ignored: { "turn_*": "They wrap one model call, which its message's own events tell of.", ...ignored.events },
    });
  });

  test("roles of messages", () => {
    checkLedger({
      values: declaredValues(files.events, "AgentSessionEvent", {
        path: "message.role",
        where: { type: "message_end" },
      }),
      mapped: namedIn(`${SOURCE}/rpc/events.ts`, `${SOURCE}/transcript/reader.ts`),
      ignored: {
        branchSummary: "The model's copy of an entry, which is read itself.",
        compactionSummary: "The model's copy of an entry, which is read itself.",
        ...ignored.roles,
      },
    });
  });

  test("blocks of a model's message", () => {
    const block = { text: "a", thinking: "a", id: "c", name: "look", data: "a", mimeType: "a" };
    checkLedger({
      values: typesOf(files.ai, "AssistantMessage", "content[].type"),
      mapped: decodedBy(adapter, (type) => [assistant({ content: [{ type, ...block }] })]),
      ignored: ignored.blocks,
    });
  });

  test("updates of a model's message", () => {
    const whole = "The message's end has it whole.";
    checkLedger({
      values: typesOf(files.ai, "AssistantMessageEvent"),
      mapped: decodedBy(adapter, (type) => [
        { type: "message_update", assistantMessageEvent: { type, contentIndex: 0, delta: "a", content: "a" } },
      ]),
      ignored: {
        start: "`message_start` says the same.",
        text_start: "A block begins with its first delta.",
        thinking_start: "A block begins with its first delta.",
        "toolcall_*": whole,
        done: whole,
        error: whole,
        ...ignored.updates,
      },
    });
  });

  test("stop reasons", () => {
    const end = adapter.name === "omp" ? "agent_end" : "agent_settled";
    const completes = "The turn completes, with this as its `stopReason`.";
    checkLedger({
      values: declaredValues(files.ai, "StopReason"),
      mapped: (stopReason) =>
        factsFor(adapter, [assistant({ stopReason }), { type: end }]).some(
          (fact) => fact.type === "turn.end" && fact.status !== "completed",
        ),
      ignored: { stop: completes, length: completes, toolUse: completes, ...ignored.stopReasons },
    });
  });

  test("requests of extensions", () => {
    const terminal = "It draws in a terminal, and waits for nothing.";
    const request = { type: "extension_ui_request", id: "d", title: "a", message: "a", url: "a" };
    const decoded = decodedBy(adapter, (method) => [{ ...request, method }]);
    checkLedger({
      values: typesOf(files.rpc, "RpcExtensionUIRequest", "method"),
      mapped: (method) => method === "cancel" || decoded(method),
      ignored: { setStatus: terminal, setWidget: terminal, setTitle: terminal, set_editor_text: terminal },
    });
  });

  test("entries of a session file", () => {
    checkLedger({
      values: typesOf(files.entries, "SessionEntry"),
      mapped: namedIn(`${SOURCE}/transcript/reader.ts`, `${SOURCE}/transcript/branch.ts`),
      ignored: {
        model_change: "Each of the model's messages names its model.",
        thinking_level_change: "A setting, which a resumed agent reports.",
        label: "A bookmark in the agent's own view of the tree.",
        ...ignored.entries,
      },
    });
  });
}
