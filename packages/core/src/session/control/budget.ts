import { errorOf, type Failure, TurnwiseError } from "../../model/errors.ts";
import type { SessionEvent } from "../../model/event.ts";
import type { Budget, SessionInfo } from "../../model/session.ts";
import { ROOT_THREAD } from "../../model/thread.ts";
import type { Calls } from "../calls.ts";
import type { Engine } from "../engine.ts";
import type { Hooks } from "../hooks.ts";
import type { Meter, Prices } from "./totals.ts";

/** Work that still runs this long after the budget ran out is ended with the agent. */
const STOP_MS = 15_000;

/** Refuses a budget that this agent's reports can't enforce. */
export function checkBudget(
  { tokens, usd }: Budget,
  prices: Prices | undefined,
  { agent, capabilities }: Pick<SessionInfo, "agent" | "capabilities">,
): void {
  const refuse = (why: string): never => {
    throw new TurnwiseError("unsupported", `The ${agent} agent ${why}`);
  };
  const priced = Object.keys(prices ?? {}).length > 0;
  if (usd !== undefined && !priced && !capabilities.includes("cost")) {
    refuse("doesn't report its cost as it works, so a budget in dollars needs `prices`.");
  }
  if ((tokens ?? usd) !== undefined && !capabilities.includes("usage")) {
    refuse("doesn't report its tokens, so a budget in tokens or dollars can't be enforced.");
  }
}

/** Stops all work once a total is past its limit, and lets none begin after that. */
export class BudgetGuard {
  #failure: Failure | undefined;
  #cancelTimer: (() => void) | undefined;
  #cancelKill: (() => void) | undefined;
  readonly #stopping = new Set<string>();

  constructor(
    private readonly engine: Engine,
    private readonly calls: Calls,
    private readonly meter: Meter,
    private readonly budget: Budget,
    hooks: Hooks,
  ) {
    const refuse = (): void => {
      const failure = this.#failure ?? this.#exceeded();
      if (failure) throw errorOf(failure);
    };
    hooks.add({ beforeTurn: refuse, beforeCall: refuse });
    meter.onChange = () => this.#check();
    engine.observe({ event: (event) => this.#hear(event) });
  }

  #exceeded(): Failure | undefined {
    const { inputTokens, outputTokens, usd = 0, ms, toolCalls } = this.meter.totals;
    const { unpriced } = this.meter;
    const spent = { tokens: inputTokens + outputTokens, usd, ms, toolCalls };
    for (const [name, used] of Object.entries(spent)) {
      const limit = this.budget[name as keyof Budget];
      if (limit === undefined || used <= limit) continue;
      const message = `The session is past its budget of ${limit} ${name}, at ${Number(used.toFixed(6))}.`;
      return { code: "budget_exceeded", message, kind: name };
    }
    if (this.budget.usd === undefined || unpriced === undefined) return undefined;
    return { code: "unsupported", message: `The budget in dollars can't be enforced: \`prices\` lacks "${unpriced}".` };
  }

  #check(): void {
    const { engine, meter, budget } = this;
    this.#cancelTimer?.();
    if (this.#failure) return;
    const failure = this.#exceeded();
    if (!failure) {
      if (budget.ms === undefined || !meter.busy) return;
      this.#cancelTimer = engine.after(budget.ms - meter.totals.ms + 1, () => this.#check());
      return;
    }
    this.#failure = failure;
    // The usage may have come with the turn's end, so the turn is marked before this step goes on.
    engine.controls.failTurn(failure);
    const inTurn = engine.machine.turn !== undefined;
    engine.later(() => {
      if (!inTurn && engine.machine.working)
        engine.controls.addNotice({ level: "error", code: failure.code, text: failure.message });
      this.#stop(failure);
    });
  }

  /** The end of background work may wake the agent, and a call under way may yet go to the background. */
  #hear(event: SessionEvent): void {
    const failure = this.#failure;
    if (!failure) return;
    if (event.type === "turn.started" && event.threadId === ROOT_THREAD) this.engine.controls.failTurn(failure);
    if (event.type.startsWith("turn.") || event.type.startsWith("item.")) this.engine.later(() => this.#stop(failure));
  }

  #stop(failure: Failure): void {
    const { engine } = this;
    const { machine, controls } = engine;
    const work = [...controls.running.values()].filter(({ background, untracked }) => background && !untracked);
    if (!machine.working) return;
    const can = (capability: "interrupt" | "stop"): boolean => machine.info.capabilities.includes(capability);
    if ((machine.turn?.ending === false && !can("interrupt")) || (work.length > 0 && !can("stop"))) {
      engine.fail(failure);
      return;
    }
    this.#cancelKill ??= engine.after(STOP_MS, () => {
      this.#cancelKill = undefined;
      if (machine.working) engine.fail(failure);
    });
    if (machine.turn) engine.interrupt(machine.turn.id);
    for (const { key } of work) {
      if (this.#stopping.has(key)) continue;
      this.#stopping.add(key);
      // If the work outlasts a refusal, the timer above ends it.
      this.calls.send({ type: "stop", id: crypto.randomUUID(), item: key }).catch(() => {});
    }
  }
}
