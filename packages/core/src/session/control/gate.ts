import type { Fact, FactOf } from "../../contract/fact.ts";
import type { Verdict } from "../../contract/policy.ts";
import { failureOf, messageOf } from "../../model/errors.ts";
import { CALL_ITEMS, type Item } from "../../model/item.ts";
import type { Engine } from "../engine.ts";
import type { AgentWaits, Wait } from "./agent-waits.ts";
import type { Ruling, Verdicts } from "./verdicts.ts";

/** An approval of the agent's that the app doesn't see, unless the policy asks for that. */
interface Hidden {
  fact: FactOf<"request">;
  wait: Wait;
}

/** Puts the policy before the agent's calls, whether the agent shows one as a `policy.check` or as an approval. */
export class Gate {
  /** By the ids of their facts. */
  readonly #checks = new Map<string, Wait>();
  readonly #hidden = new Map<string, Hidden>();
  /** The items that a check has allowed. The agent's own approval for one, if it comes, is not decided again. */
  readonly #allowed = new Set<string>();

  /** With no policy, only the approvals for the app's own tools pass through here, and are allowed. */
  constructor(
    private readonly engine: Engine,
    private readonly waits: AgentWaits,
    private readonly verdicts: Verdicts,
    private readonly isAppTool: (item: Item) => boolean,
  ) {
    engine.observe({ fact: (fact) => this.#intercept(fact) });
  }

  #intercept(fact: Fact): Fact | undefined {
    switch (fact.type) {
      case "policy.check":
        void this.#check(fact);
        return undefined;
      case "withdrawn":
        this.#checks.get(fact.id)?.withdraw();
        return fact;
      case "request":
        return this.#hide(fact);
      case "request.end": {
        const hidden = this.#hidden.get(fact.id);
        this.#hidden.delete(fact.id);
        hidden?.wait.withdraw();
        return hidden ? undefined : fact;
      }
      default:
        return fact;
    }
  }

  async #check({ id, item }: FactOf<"policy.check">): Promise<void> {
    if (this.#checks.has(id)) return;
    const wait = this.waits.open(item);
    this.#checks.set(id, wait);
    const ruling = await this.verdicts.decide(item, wait.signal).catch((error): Ruling => ({ deny: messageOf(error) }));
    this.engine.later(() => {
      wait.end();
      this.#checks.delete(id);
      if (wait.withdrawn) return;
      const last = ruling.deny === undefined && wait.signal.aborted ? { deny: messageOf(wait.signal.reason) } : ruling;
      if (last.deny === undefined) this.#allowed.add(item);
      this.engine.decoder.respond?.({ type: "policy.verdict", id, ...last });
    });
  }

  #hide(fact: FactOf<"request">): Fact | undefined {
    const known = this.#hidden.get(fact.id);
    if (known) {
      known.fact = { ...known.fact, item: known.fact.item ?? fact.item };
      known.wait.itemKey = known.fact.item;
      return undefined;
    }
    if (fact.kind !== "approval" || this.engine.controls.requestId(fact.id) !== undefined) return fact;
    const item = this.#itemOf(fact);
    if (!this.verdicts.hasPolicy && !(item && this.isAppTool(item))) return fact;
    const hidden = { fact, wait: this.waits.open(fact.item) };
    this.#hidden.set(fact.id, hidden);
    void this.#approve(hidden);
    return undefined;
  }

  #itemOf({ item }: FactOf<"request">): Item | undefined {
    const { controls } = this.engine;
    const info = controls.itemInfo(item);
    return info && controls.item(info.id);
  }

  async #approve(hidden: Hidden): Promise<void> {
    const { engine } = this;
    const { wait } = hidden;
    const verdict = await this.#verdictOn(hidden).catch(() => undefined);
    engine.later(() => {
      wait.end();
      if (wait.withdrawn) return;
      if (verdict === undefined || wait.signal.aborted) this.#answer(hidden.fact, { deny: "The call was cancelled." });
      else this.#conclude(hidden.fact, verdict);
    });
  }

  /** A call that was cancelled gets none. */
  async #verdictOn(hidden: Hidden): Promise<Verdict | "allowedBefore" | undefined> {
    // As a job, this sees the rest of the frame that asked.
    const item = await this.engine.run(() => this.#itemOf(hidden.fact));
    const { fact, wait } = hidden;
    // The approval may have crossed an interrupt on the wire.
    if (this.engine.controls.isCancelled(fact.item)) return undefined;
    if (fact.item !== undefined && this.#allowed.delete(fact.item)) return "allowedBefore";
    if (item) return CALL_ITEMS.has(item.kind) ? this.verdicts.consult(item, wait.signal) : "ask";
    // With only a title to go on, a policy may deny the call but not allow it.
    const { id, title: name, input, server } = fact;
    const standIn: Item = { kind: "tool", id, status: "running", startedAt: Date.now(), name, input, server };
    const verdict = await this.verdicts.consult(standIn, wait.signal);
    return verdict === "allow" ? "ask" : verdict;
  }

  #conclude(fact: FactOf<"request">, verdict: Verdict | "allowedBefore"): void {
    const allows = verdict === "allow" || verdict === "allowedBefore";
    if (verdict === "ask" || (allows && fact.needsPerson) || !this.#answer(fact, allows ? "allow" : verdict)) {
      // After "always allow" the agent would stop asking, and the policy would see no more of such calls.
      const once = fact.options.filter(({ kind }) => kind !== "allowAlways");
      const options = this.verdicts.hasPolicy && once.some(({ kind }) => kind === "allow") ? once : fact.options;
      this.#hidden.delete(fact.id);
      this.engine.machine.apply({ ...fact, options });
    } else if (fact.item !== undefined && verdict !== "allowedBefore") this.verdicts.record(fact.item, verdict);
    else if (!allows) {
      this.engine.controls.addNotice({
        level: "warning",
        code: "denied",
        text: `Denied: ${fact.title}. ${verdict.deny}`,
      });
    }
  }

  /** Says whether the agent offers such an answer. */
  #answer(fact: FactOf<"request">, verdict: Exclude<Verdict, "ask">): boolean {
    const kinds = verdict === "allow" ? ["allow"] : ["deny", "denyAlways"];
    const [option] = kinds.flatMap((kind) => fact.options.filter((each) => each.kind === kind));
    if (!option) return false;
    const message = verdict === "allow" ? undefined : verdict.deny;
    try {
      this.engine.decoder.encode({ type: "answer", id: crypto.randomUUID(), request: fact.id, option, message });
    } catch (error) {
      // Nobody else can answer a hidden request, so the agent would wait for good.
      const failure = failureOf(error, "adapter_error");
      if (failure.code !== "not_found") this.engine.fail(failure);
    }
    return true;
  }
}
