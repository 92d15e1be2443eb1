import type { FactOf } from "../../contract/fact.ts";
import type { Policy, PolicyCall, Verdict } from "../../contract/policy.ts";
import { messageOf, TurnwiseError } from "../../model/errors.ts";
import type { Item } from "../../model/item.ts";
import { fieldsOf } from "../../model/json.ts";
import { withDeadline } from "../async.ts";
import type { Engine } from "../engine.ts";
import type { Hooks } from "../hooks.ts";
import type { Requests } from "../requests.ts";

export interface VerdictOptions extends Pick<PolicyCall, "sessionId" | "realpath"> {
  policy: Policy | undefined;
  timeoutMs: number;
  onError(error: unknown): void;
}

/** With no `deny`, the call may run. */
export interface Ruling {
  deny?: string;
  updatedInput?: unknown;
}

function describe(item: Item): Pick<FactOf<"request">, "title" | "detail" | "input" | "server"> {
  switch (item.kind) {
    case "command":
      return { title: item.command, detail: item.description, input: { command: item.command } };
    case "fileChange": {
      const detail = item.changes.flatMap(({ diff }) => diff ?? []).join("\n") || undefined;
      return { title: `Change ${item.changes.map(({ path }) => path).join(", ")}`, detail };
    }
    case "subagent":
      return { title: `Start a subagent: ${item.description}` };
    case "tool": {
      const title = item.title ?? [item.name, ...(item.reads ?? item.fetches ?? [])].join(" ");
      return { title, input: item.input, server: item.server };
    }
    default:
      return { title: item.kind };
  }
}

/** Decides whether a call may run: by the hooks, then the policy, then a person. */
export class Verdicts {
  constructor(
    private readonly engine: Engine,
    private readonly hooks: Hooks,
    private readonly requests: Requests,
    private readonly options: VerdictOptions,
  ) {}

  get hasPolicy(): boolean {
    return this.options.policy !== undefined;
  }

  /** The verdict of the hooks and the policy. It rejects only when `signal` aborts. */
  async consult(item: Item, signal: AbortSignal): Promise<Verdict> {
    const { policy, timeoutMs, sessionId, realpath, onError } = this.options;
    // The policy gets a copy, so that it can't change what the session shows.
    const call = { item: structuredClone(item), cwd: this.engine.machine.info.cwd, sessionId, realpath, signal };
    try {
      if (this.hooks.has("beforeCall")) await this.hooks.beforeCall(call);
    } catch (error) {
      signal.throwIfAborted();
      return { deny: messageOf(error) };
    }
    if (!policy) return "allow";
    try {
      const late = (): Error => new TurnwiseError("timeout", `it gave no verdict within ${timeoutMs / 1000} s.`);
      const verdict = await withDeadline({ ms: timeoutMs, late, signal }, (own) => policy({ ...call, signal: own }));
      if (verdict === "allow" || verdict === "ask") return verdict;
      const { deny } = fieldsOf(verdict);
      if (typeof deny === "string") return { deny: deny || "The policy denies this call." };
      throw new TurnwiseError("invalid_argument", 'it must give "allow", "ask" or { deny: reason }.');
    } catch (error) {
      signal.throwIfAborted();
      onError(error);
      return { deny: `The policy failed: ${messageOf(error)}` };
    }
  }

  /** From inside a job: keeps the policy's verdict on the item. A denial ends it. */
  record(itemKey: string, verdict: Exclude<Verdict, "ask">): void {
    const { controls } = this.engine;
    if (verdict !== "allow") controls.setVerdict(itemKey, { decision: "deny", by: "policy", reason: verdict.deny });
    else if (this.hasPolicy) controls.setVerdict(itemKey, { decision: "allow", by: "policy" });
  }

  /** The final verdict on an item, from a person where the policy asks. It rejects only when `signal` aborts. */
  async decide(itemKey: string, signal: AbortSignal): Promise<Ruling> {
    const { engine } = this;
    const { controls } = engine;
    // As a job, this sees the rest of the frame that asked.
    const { info, item } = await engine.run(() => {
      const info = controls.itemInfo(itemKey);
      return { info, item: info && controls.item(info.id) };
    });
    if (!info || !item) return { deny: "The agent did not show what this call does." };
    if (controls.isCancelled(itemKey)) throw new TurnwiseError("aborted", "The turn was interrupted.");
    const verdict = await this.consult(item, signal);
    if (verdict !== "ask") {
      await engine.run(() => {
        signal.throwIfAborted();
        this.record(itemKey, verdict);
      });
      return verdict === "allow" ? {} : verdict;
    }
    const { allowed, message, updatedInput } = await this.requests.ask({ item: itemKey, ...describe(item) }, signal);
    return allowed ? { updatedInput } : { deny: message || "The user denied this call." };
  }
}
