import type { SessionEvent } from "../../model/event.ts";
import { CALL_ITEMS } from "../../model/item.ts";
import { sameJson } from "../../model/json.ts";
import type { Totals } from "../../model/session.ts";
import { ROOT_THREAD, type TurnDetail, type Usage } from "../../model/thread.ts";
import type { Engine } from "../engine.ts";

/** What a million tokens cost, in dollars. Cached tokens with no price of their own cost as much as other input. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** By a model's name, the start of its name, or `*` for any other. */
export type Prices = Record<string, Price>;

function priceOf(prices: Prices, model: string): Price | undefined {
  const names = [model, model.slice(model.lastIndexOf("/") + 1)];
  const matching = Object.keys(prices).filter((key) => names.some((name) => name.startsWith(key)));
  return prices[matching.sort((a, b) => b.length - a.length)[0] ?? "*"];
}

function costOf(usage: Usage, { input, output, cacheRead = input, cacheWrite = input }: Price): number {
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  const fresh = Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);
  return (fresh * input + cacheReadTokens * cacheRead + cacheWriteTokens * cacheWrite + outputTokens * output) / 1e6;
}

/** Counts what a session spends as the events come, and keeps `info.totals` up to date. */
export class Meter {
  /** Called in the machine's step, after each change. */
  onChange: () => void = () => {};
  readonly #totals: Totals;
  readonly #turns = new Map<string, Pick<TurnDetail, "usage" | "usageByModel" | "model"> & { usd?: number }>();
  #rootModel: string | undefined;
  #unpriced: string | undefined;
  #busySince: number | undefined;
  #publishing = false;

  constructor(
    private readonly engine: Engine,
    private readonly prices: Prices | undefined,
  ) {
    this.#totals = { inputTokens: 0, outputTokens: 0, ms: 0, toolCalls: 0, ...engine.machine.info.totals };
    engine.observe({ event: (event) => this.#hear(event) });
  }

  get busy(): boolean {
    return this.#busySince !== undefined;
  }

  /** A model that spent tokens whose cost is unknown. */
  get unpriced(): string | undefined {
    return this.#reportedUsd === undefined ? this.#unpriced : undefined;
  }

  /** The agent's own count for the session, which the app's prices outrank. */
  get #reportedUsd(): number | undefined {
    return this.prices ? undefined : this.engine.machine.info.costUsd;
  }

  /** With the time up to this moment. */
  get totals(): Totals {
    const { startedAt, now } = this.engine.options;
    return this.#totalsAt(startedAt + now());
  }

  #totalsAt(at: number): Totals {
    const totals = { ...this.#totals };
    const reported = this.#reportedUsd;
    // Agents differ in whether their own count includes earlier runs, so it only ever raises the total.
    if (reported !== undefined) totals.usd = Math.max(totals.usd ?? 0, reported);
    if (this.#busySince !== undefined) totals.ms += Math.max(0, at - this.#busySince);
    return totals;
  }

  #hear(event: SessionEvent): void {
    switch (event.type) {
      case "item.started":
        if (!CALL_ITEMS.has(event.item.kind) || this.engine.controls.replaying) return;
        this.#totals.toolCalls++;
        this.onChange();
        break;
      case "turn.updated": {
        const { usage, usageByModel, model } = event.patch;
        if (model !== undefined && event.threadId === ROOT_THREAD) this.#rootModel = model;
        if (!usage && !usageByModel && model === undefined) return;
        if (this.#count(event.turnId, event.patch)) this.#changed(event.at);
        break;
      }
      case "session.updated":
        if (event.patch.costUsd !== undefined) this.#changed(event.at);
        break;
      case "turn.ended":
        if (event.threadId === ROOT_THREAD) this.#publish(event.at);
        break;
      case "session.activity":
        this.#totals.ms = this.#totalsAt(event.at).ms;
        this.#busySince = event.idle ? undefined : event.at;
        this.onChange();
        if (event.idle && this.engine.machine.info.totals) this.#publish(event.at);
        break;
    }
  }

  #changed(at: number): void {
    this.onChange();
    this.#publish(at);
  }

  /** Says whether the turn has any usage. */
  #count(turnId: string, patch: TurnDetail): boolean {
    const before = this.#turns.get(turnId) ?? {};
    const { usage = before.usage, usageByModel = before.usageByModel, model = before.model } = patch;
    const usd = usage && this.#cost(usage, usageByModel, model);
    const totals = this.#totals;
    totals.inputTokens += (usage?.inputTokens ?? 0) - (before.usage?.inputTokens ?? 0);
    totals.outputTokens += (usage?.outputTokens ?? 0) - (before.usage?.outputTokens ?? 0);
    if (usd !== undefined) totals.usd = (totals.usd ?? 0) + usd - (before.usd ?? 0);
    this.#turns.set(turnId, { usage, usageByModel, model, usd: usd ?? before.usd });
    return usage !== undefined;
  }

  #cost(total: Usage, byModel: TurnDetail["usageByModel"], turnModel: string | undefined): number | undefined {
    const chosen = this.engine.machine.info.configOptions.find(({ id }) => id === "model")?.value;
    const model = turnModel ?? this.#rootModel ?? String(chosen ?? "");
    let sum = 0;
    for (const [name, usage] of Object.entries(byModel ?? { [model]: total })) {
      const price = this.prices && priceOf(this.prices, name);
      const usd = price ? costOf(usage, price) : usage.costUsd;
      if (usd === undefined && usage.inputTokens + usage.outputTokens > 0) {
        this.#unpriced = name;
        return total.costUsd;
      }
      sum += usd ?? 0;
    }
    return sum;
  }

  /** Once for each frame, however much it changed. */
  #publish(at: number): void {
    const { machine, controls } = this.engine;
    if (this.#publishing) return;
    this.#publishing = true;
    machine.atStepEnd(() => {
      const totals = this.#totalsAt(at);
      this.#publishing = false;
      if (!sameJson(totals, machine.info.totals)) controls.patchInfo({ totals });
    });
  }
}
