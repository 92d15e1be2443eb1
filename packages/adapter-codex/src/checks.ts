import { type FactOf, fieldsOf, type Response, stringOf } from "@turnwise/core/adapter";
import type { FileChanges } from "./file-changes.ts";
import { headline } from "./items.ts";
import { type HookInput, LOCAL, readCheck, readVerdict } from "./local-messages.ts";
import { changeOfPatched, patchOfCall } from "./patch.ts";
import { itemId, type Report, wordOf } from "./report.ts";
import type { Params, Rpc } from "./rpc.ts";
import { unwrap } from "./shell.ts";
import type { Thread } from "./thread.ts";
import type { Threads } from "./threads.ts";
import { readMcpServers, type WireItem } from "./wire.ts";

/** Tools that only talk to the user, keep the to-do list or wait. The hook joins a namespace to a name with nothing. */
const NO_EFFECT =
  /^(?:update_plan|(?:message_user)?request_user_input(?:_async)?|send_(?:message_to_user|user_message)_async|(?:multi_agent_v1|collaboration)?wait_agent|(?:clock)?(?:sleep|curr_time))$/;
const SPAWN = /^(?:multi_agent_v1|collaboration)?spawn_agent$/;
const MCP_TOOL = /^mcp__(.+?)__(.+)$/;
/** The items that act, and so never start without a check. */
const KINDS = new Map([
  ["commandExecution", "command"],
  ["fileChange", "fileChange"],
  ["mcpToolCall", "tool"],
]);

type Check = ReturnType<typeof readCheck>;

interface Parts {
  report: Report;
  rpc: Rpc;
  threads: Threads;
  fileChanges: FileChanges;
}

/** A call that the hook has shown. */
interface Checked {
  readonly thread: Thread;
  readonly fact: FactOf<"item">;
  /** A script made the call, and may go on after the model's call has returned. */
  readonly scripted: boolean;
  allowed?: boolean;
  started?: boolean;
}

const hookNameOf = (name: string): string => name.replace(/\W/g, "_");

/** A policy's checks. Codex runs its hook before it starts an item, so the item begins here, under the same id. */
export class Checks {
  readonly #parts: Parts;
  readonly #required: boolean;
  /** By item id. */
  readonly #calls = new Map<string, Checked>();
  /** The calls that were allowed and had not started when their turn ended. A script may still start one. */
  readonly #allowedLate = new Set<string>();
  /** The items of the checks that wait for a verdict. */
  readonly #waiting = new Map<string, string>();
  /** MCP tools' own names, by the hook's, which has only letters, digits and `_`. */
  readonly #mcpNames = new Map<string, { server: string; name: string }>();
  /** The checks that wait for those names. */
  readonly #unnamed = new Map<string, Check>();

  constructor(parts: Parts, required: boolean) {
    this.#parts = parts;
    this.#required = required;
  }

  asked(params: Params): void {
    const { rpc } = this.#parts;
    const check = readCheck(params);
    const { tool_name: tool } = check.call;
    if (NO_EFFECT.test(tool)) rpc.notify(LOCAL.verdict, { id: check.id });
    else if (!MCP_TOOL.test(tool) || this.#mcpNames.has(tool)) this.#show(check);
    else {
      this.#unnamed.set(check.id, check);
      rpc.call("mcpServerStatus/list", { threadId: this.#threadOf(check.call)?.id, detail: "toolsAndAuthOnly" });
    }
  }

  /** Without a result, the checks go on with the hook's names. */
  serversListed(result?: Params): void {
    try {
      for (const { name: server, tools } of result ? readMcpServers(result).data : []) {
        for (const { name } of Object.values(tools)) {
          this.#mcpNames.set(`mcp__${hookNameOf(server)}__${hookNameOf(name)}`, { server, name });
        }
      }
    } finally {
      for (const check of this.#unnamed.values()) this.#show(check);
      this.#unnamed.clear();
    }
  }

  /** A call of a thread that no item names must still be checked, and is shown in the root. */
  #threadOf({ agent_id: child, session_id: root }: HookInput): Thread | undefined {
    const { threads } = this.#parts;
    return threads.get(child ?? root) ?? threads.root;
  }

  #show(check: Check): void {
    const { report, rpc, threads, fileChanges } = this.#parts;
    const { call } = check;
    const thread = this.#threadOf(call);
    if (!thread) return;
    const own = call.parent_tool_use_id ?? call.tool_use_id;
    const shell = call.parent_tool_use_id ? this.#calls.get(itemId(call.turn_id, own)) : undefined;
    // Codex shows a shell command that is a patch twice: as the command, then as the patch, whose item it starts.
    if (shell?.fact.kind === "fileChange" && shell.allowed) {
      rpc.notify(LOCAL.verdict, { id: check.id });
      return;
    }
    const id = shell ? this.#replace(shell, "fileChange") : itemId(call.turn_id, own);
    const fact = { ...this.#factOf(id, check), ...thread.place(call.turn_id) };
    if (fact.kind === "fileChange") fileChanges.knownBefore(id, check.files);
    else if (fact.kind === "subagent") threads.expectSpawn(id);
    this.#calls.set(id, { thread, fact, scripted: own.startsWith("exec-") });
    this.#waiting.set(check.id, id);
    report(fact);
    report({ type: "policy.check", id: check.id, item: id });
  }

  #factOf(id: string, { call, files }: Check): FactOf<"item"> {
    const item = { type: "item", id } as const;
    const { tool_name: tool, tool_input: input, cwd } = call;
    const { command, message, task_name: task, path } = fieldsOf(input);
    const changes = patchOfCall(call)?.map((file) => changeOfPatched(file, files[file.path]));
    if (changes) return { ...item, kind: "fileChange", changes };
    if (tool === "Bash") return { ...item, kind: "command", command: wordOf(command), cwd };
    if (SPAWN.test(tool))
      return { ...item, kind: "subagent", description: headline(stringOf(task ?? message)), run: id };
    if (tool === "view_image") return { ...item, kind: "tool", name: "imageView", input, reads: [wordOf(path)] };
    return { ...item, kind: "tool", ...this.#nameOf(call), input };
  }

  #nameOf({ tool_name: tool }: HookInput): { name: string; server?: string | undefined } {
    const [, server, name = tool] = MCP_TOOL.exec(tool) ?? [];
    return this.#mcpNames.get(tool) ?? { server, name };
  }

  /** An item keeps its kind, so a call that turns out to be of another goes on in a new item, whose id this gives. */
  #replace(checked: Checked, kind: string): string {
    const { id } = checked.fact;
    checked.started = true;
    checked.thread.renamed.set(id, `${id}/${kind}`);
    this.#parts.report({ type: "item", kind: checked.fact.kind, id, superseded: true, status: "completed" });
    return `${id}/${kind}`;
  }

  respond(response: Response): void {
    if (response.type === "policy.verdict")
      this.#parts.rpc.notify(LOCAL.verdict, { id: response.id, deny: response.deny });
  }

  /** The host wrote a verdict. */
  decided(params: Params): void {
    const { id: checkId, deny } = readVerdict(params);
    const id = this.#waiting.get(checkId) ?? "";
    const checked = this.#calls.get(id);
    this.#waiting.delete(checkId);
    if (!checked) return;
    checked.allowed = deny === undefined;
    if (deny !== undefined) this.#parts.report({ type: "item.end", id, status: "declined", error: deny });
  }

  withdrawn(params: Params): void {
    const checkId = wordOf(params.id);
    const id = this.#waiting.get(checkId);
    this.#unnamed.delete(checkId);
    this.#waiting.delete(checkId);
    if (id === undefined) return;
    this.#parts.report({ type: "withdrawn", id: checkId });
    this.#parts.report({ type: "item.end", id, status: "interrupted" });
  }

  isAllowed(item: string | undefined): boolean {
    return item !== undefined && this.#calls.get(item)?.allowed === true;
  }

  /** Codex starts an item. One that the policy never allowed means that the hook is off, and ends the session. */
  started(thread: Thread, turnId: string, item: WireItem): void {
    if (!this.#required && this.#calls.size === 0) return;
    const { report } = this.#parts;
    const id = thread.itemId(turnId, item.id);
    const checked = this.#calls.get(id);
    const kind = KINDS.get(item.type);
    const { source, command } = fieldsOf(item);
    if (checked) checked.started = true;
    if (kind === undefined || source === "userShell" || source === "unifiedExecInteraction") return;
    if (!checked?.allowed) {
      if (this.#allowedLate.delete(id)) return;
      const message = `Codex started a call (${item.type}) without showing it to the policy.`;
      if (this.#required) report({ type: "fatal", error: { code: "protocol_error", message } });
    } else if (checked.fact.kind !== kind) this.#replace(checked, kind);
    else if (checked.fact.kind === "command") {
      // Another of Codex's hooks can rewrite a command after the policy has seen it.
      const runs = unwrap(wordOf(command));
      if (runs !== command && runs !== checked.fact.command)
        report({ type: "item", kind: "command", id, inputChanged: true });
    }
  }

  /** A model call has ended with its tool calls. Codex has no item for some tools, nor for a call that it refuses. */
  callsEnded(thread: Thread): void {
    for (const checked of this.#calls.values()) {
      if (checked.thread === thread && !checked.scripted) this.#endUnstarted(checked);
    }
  }

  turnEnded(thread: Thread, interrupted: boolean): void {
    for (const [id, checked] of this.#calls) {
      if (checked.thread !== thread) continue;
      if (checked.allowed && !checked.started) this.#allowedLate.add(id);
      if (!interrupted) this.#endUnstarted(checked);
      this.#parts.fileChanges.forget(id);
      this.#parts.threads.spawnFailed(id);
      this.#calls.delete(id);
    }
    for (const [id, item] of this.#waiting) if (!this.#calls.has(item)) this.withdrawn({ id });
  }

  #endUnstarted(checked: Checked): void {
    if (!checked.allowed || checked.started) return;
    const { report } = this.#parts;
    const { id, kind } = checked.fact;
    checked.started = true;
    if (kind === "tool") report({ type: "item", kind, id, resultUnknown: true, status: "completed" });
    else report({ type: "item.end", id, status: "failed", error: "Codex refused this call before it began." });
  }
}
