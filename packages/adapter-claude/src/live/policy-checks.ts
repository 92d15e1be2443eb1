/**
 * A policy sees each call through a `PreToolUse` hook, which runs in every mode and whatever the settings allow. The
 * settings' own hooks run beside it and can rewrite the input, so the hook never answers "allow". It answers "ask":
 * Claude Code then sends `can_use_tool` with the final input, which is allowed at once if the policy has seen it.
 */
import { type DecoderContext, fieldsOf, isRecord, type Response, stringOf } from "@turnwise/core/adapter";
import { sameJson } from "@turnwise/core/kit";
import type { Conversation } from "../conversation/conversation.ts";
import { lastRun } from "../conversation/subagents.ts";
import { kindOf } from "../conversation/tools.ts";
import type { Fields } from "../values.ts";
import { type Permission, readToolHook } from "../wire.ts";
import { needsPerson } from "./asks.ts";
import { controlSuccess, type RequestId } from "./lines.ts";
import type { Queries } from "./queries.ts";

/** What `initialize` says of the hook. It may wait for a person, so its timeout is 23 days, near the longest there is. */
export const POLICY_HOOKS = { PreToolUse: [{ hookCallbackIds: ["policy"], timeout: 2_000_000, onFailure: "block" }] };

/** A skill's own commands would run with no hook, and that variable in the user's settings would turn the hook off. */
export const POLICY_SETTINGS = { disableSkillShellExecution: true, env: { CLAUDE_CODE_SIMPLE: "0" } };

const ALLOWED = "The app's policy allows this call.";
/** These only ask a person, or load another tool's description. */
const UNCHECKED = new Set(["AskUserQuestion", "ToolSearch"]);

interface Check {
  wireId: RequestId;
  item: string;
  input: Fields;
  /** `plan` is the hook in plan mode, where "ask" would lift the mode's limits. */
  via: "hook" | "plan" | "permission";
}

/** The calls that wait for the policy's verdict, and those that it has allowed. */
export class PolicyChecks {
  readonly #context: DecoderContext;
  readonly #conversation: Conversation;
  readonly #queries: Queries;
  /** By the id of the `policy.check` fact. */
  readonly #waiting = new Map<string, Check>();
  /** The input that was allowed, by call. */
  readonly #allowed = new Map<string, Fields>();

  constructor(context: DecoderContext, conversation: Conversation, queries: Queries) {
    this.#context = context;
    this.#conversation = conversation;
    this.#queries = queries;
  }

  /** A `hook_callback` request. */
  hook(wireId: RequestId, request: Fields): void {
    const { calls, subagents } = this.#conversation;
    const hook = readToolHook(request).input;
    const { tool_name: name, tool_input: input, tool_use_id: item } = hook;
    const kind = kindOf(name);
    if (kind === "plan" || kind === "handback" || UNCHECKED.has(name)) {
      this.#context.write(controlSuccess(wireId, {}));
      return;
    }
    calls.note(item, { cwd: hook.cwd ?? undefined });
    const check: Check = { wireId, item, input, via: hook.permission_mode === "plan" ? "plan" : "hook" };
    this.#waiting.set(String(wireId), check);
    if (calls.get(item)) {
      this.#check(check, name);
      return;
    }
    // The hook can overtake a subagent's message, and some calls are in no message. One round trip tells which it is.
    this.#queries.ask(`wait-${wireId}`, { subtype: "get_binary_version" }, () => {
      const subagent = subagents.byAgentId(hook.agent_id);
      const run = subagent && lastRun(subagent);
      calls.begin(item, name, input, { thread: run?.thread, turn: run?.turn }, undefined);
      this.#check(check, name);
    });
  }

  /** A `can_use_tool` request. False if it is for the app to answer. */
  permission(wireId: RequestId, permission: Permission): boolean {
    const { tool_use_id: item, input, decision_reason_type: cause } = permission;
    const allowed = item ? this.#allowed.get(item) : undefined;
    const forced = cause === "hook" && permission.decision_reason !== ALLOWED;
    if (!item || !allowed || forced || needsPerson(permission)) return false;
    const check: Check = { wireId, item, input, via: "permission" };
    if (sameJson(allowed, input)) {
      this.#conversation.calls.revise(item, input, true);
      this.#context.write(controlSuccess(wireId, answerTo(check, {})));
    } else {
      this.#waiting.set(String(wireId), check);
      this.#check(check, permission.tool_name);
    }
    return true;
  }

  respond(verdict: Extract<Response, { type: "policy.verdict" }>): void {
    const check = this.#waiting.get(verdict.id);
    if (check) this.#context.write(controlSuccess(check.wireId, answerTo(check, verdict)));
  }

  /** The host answered a control request. */
  answered(wireId: RequestId, response: Fields): void {
    const check = this.#waiting.get(String(wireId));
    if (!check) return;
    this.#waiting.delete(String(wireId));
    const { calls } = this.#conversation;
    const answer = fieldsOf(response.hookSpecificOutput ?? response);
    if ((answer.permissionDecision ?? answer.behavior) === "deny") {
      calls.end(check.item, "declined", stringOf(answer.permissionDecisionReason ?? answer.message));
      return;
    }
    const input = isRecord(answer.updatedInput) ? answer.updatedInput : check.input;
    this.#allowed.set(check.item, input);
    calls.revise(check.item, input, check.via === "permission");
  }

  /** The agent waits no more for the checks that pass `test`. */
  withdraw(test: (check: Check) => boolean): void {
    for (const [id, check] of this.#waiting) {
      if (!test(check)) continue;
      this.#waiting.delete(id);
      this.#context.report({ type: "withdrawn", id });
    }
  }

  callEnded(item: string): void {
    this.#allowed.delete(item);
  }

  #check({ wireId, item, input }: Check, tool: string): void {
    const { calls } = this.#conversation;
    const id = String(wireId);
    this.#queries.overwritten(wireId, tool, input, (oldText) => {
      if (!this.#waiting.has(id)) return;
      calls.note(item, { oldText });
      calls.revise(item, input);
      this.#context.report({ type: "policy.check", id, item });
    });
  }
}

function answerTo({ via, input }: Check, { deny, updatedInput }: { deny?: string; updatedInput?: unknown }): Fields {
  if (via === "permission") {
    if (deny !== undefined) return { behavior: "deny", message: deny };
    return { behavior: "allow", updatedInput: updatedInput ?? input };
  }
  const decision =
    deny === undefined
      ? { updatedInput, ...(via === "hook" && { permissionDecision: "ask", permissionDecisionReason: ALLOWED }) }
      : { permissionDecision: "deny", permissionDecisionReason: deny };
  return { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision } };
}
