/** GitHub Copilot CLI. */
import { fieldsOf, listOf, numberOf, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import type { AcpCall, AcpClient, AcpExtension } from "./extension.ts";
import { agentName, chunkText, ofOnlyChild } from "./helpers.ts";

const NOTICE = /^(Info|Warning|Error): (?=\S)/;
const LAUNCHED = /^Agent started in background with agent_id: ([\w-]+)/;
const ENDED = /^[^\n]*?, status: (idle|completed|failed|cancelled),[^\n]*(?:\n\n(?:\[Turn \d+\]\n)?(.+))?/s;

/** The result for the model ends in a footer, and an edit's `diff` block has only the text that was replaced. */
function withExactResult(call: AcpCall): AcpCall {
  const { content, contents, detailedContent } = fieldsOf(call.rawOutput);
  const exit = listOf(contents)
    .map(fieldsOf)
    .find(({ type }) => type === "shell_exit");
  if (exit) {
    const stdout = stringOf(exit.outputPreview) ?? "";
    // The preview of long output is cut. The footer takes the place of a last line break.
    const footer = (stringOf(content) ?? "").lastIndexOf("\n<shellId: ");
    const whole = footer === stdout.replace(/\n$/, "").length;
    return { ...call, rawOutput: { ...(whole ? { stdout } : { content }), exitCode: exit.exitCode } };
  }
  const patch = stringOf(detailedContent)?.trimStart();
  const diffs = listOf(call.content)
    .map(fieldsOf)
    .filter(({ type }) => type === "diff");
  const [{ path, oldText } = {}] = diffs;
  if (!patch?.startsWith("diff --git ") || !oldText || diffs.some((each) => each.path !== path)) return call;
  return { ...call, content: [{ type: "diff", changes: [{ operation: "modify", path }], patch: { text: patch } }] };
}

/** Copilot guesses a call's kind from the tool's name, so an MCP server's `move_task` or `run_query` seems its own. */
function isMcpCall({ title, rawInput }: AcpCall, servers: readonly string[]): boolean {
  if (!title || /\s/.test(title) || Object.values(fieldsOf(rawInput)).includes(title)) return false;
  return servers.some((server) => title.startsWith(`${server}-`));
}

/** Which call launched each subagent, by the agent id that the subagent's own calls carry. */
class Launches {
  readonly #client: AcpClient;
  readonly #named = new Map<unknown, string>();
  readonly #guessed = new Map<string, string | undefined>();
  /** The agent id that each running `read_agent` asks about. */
  readonly #reads = new Map<string, unknown>();

  constructor(client: AcpClient) {
    this.#client = client;
  }

  /** Only a background launch names its agent id. The other subagents are matched with launches in order. */
  of(agentId: string): string | undefined {
    if (!this.#named.has(agentId) && !this.#guessed.has(agentId)) {
      const taken = new Set([...this.#named.values(), ...this.#guessed.values()]);
      this.#guessed.set(agentId, this.#client.subagents().find(({ toolCallId }) => !taken.has(toolCallId))?.toolCallId);
    }
    return this.#named.get(agentId) ?? this.#guessed.get(agentId);
  }

  /** A background subagent's end comes only in the result of a `read_agent`, which Copilot calls by itself. */
  note({ toolCallId, title, rawInput, rawOutput }: AcpCall): void {
    if (title === "read_agent") this.#reads.set(toolCallId, fieldsOf(rawInput).agent_id);
    const text = stringOf(fieldsOf(rawOutput).content);
    if (text === undefined) return;
    const launched = LAUNCHED.exec(text)?.[1];
    if (launched && !this.#named.has(launched)) {
      this.#named.set(launched, toolCallId);
      this.#guessed.delete(launched);
    }
    const launch = this.#named.get(this.#reads.get(toolCallId));
    const [, status, report] = (this.#reads.delete(toolCallId) && ENDED.exec(text)) || [];
    const child = status ? this.#client.subagents().find((each) => each.toolCallId === launch) : undefined;
    child?.end(status === "idle" ? "completed" : status, report);
  }
}

export const copilot: AcpExtension = (client) => {
  const launches = new Launches(client);
  let present = false;
  let midMessage = false;
  let error: string | undefined;
  let spent: Fields = {};

  return {
    call(given) {
      const call = present && isMcpCall(given, client.mcpServers) ? { ...given, kind: "other" } : given;
      if (present) launches.note(call);
      midMessage = false;
      error = undefined;
      const agentId = call._meta && stringOf(fieldsOf(fieldsOf(call._meta)["github.com/copilot"]).agentId);
      const exact = call.rawOutput ? withExactResult(call) : call;
      return typeof agentId === "string" ? { ...exact, _meta: { parentToolCallId: launches.of(agentId) } } : exact;
    },
    updates: {
      agent_thought_chunk: (update) => (present ? ofOnlyChild(client, update) : undefined),
      agent_message_chunk(update) {
        if (!present) return undefined;
        const text = chunkText(update);
        const [mark, level] = (!midMessage || client.cancelled ? NOTICE.exec(text) : null) ?? [];
        midMessage = mark === undefined;
        const title = text.slice(mark?.length);
        error = level === "Error" ? title : undefined;
        return level ? { sessionUpdate: "notice", severity: level.toLowerCase(), title } : ofOnlyChild(client, update);
      },
    },
    results: {
      initialize(result) {
        present = agentName(result) === "Copilot";
        if (present) client.sendContextAsText();
        return undefined;
      },
      "session/load"(): undefined {
        midMessage = false;
        error = undefined;
      },
      "session/prompt"(result) {
        if (!present) return undefined;
        // The counts are those of the whole session.
        const total = fieldsOf(result.usage);
        const usage = Object.entries(total).map(([key, count]) => [key, Number(count) - (numberOf(spent[key]) ?? 0)]);
        const failure = error !== undefined &&
          result.stopReason === "end_turn" && { stopReason: "error", error: { message: error } };
        spent = { ...spent, ...total };
        midMessage = false;
        error = undefined;
        return { ...result, usage: Object.fromEntries(usage), ...failure };
      },
    },
  };
};
