import type { Fact, FactOf } from "../../contract/fact.ts";
import { promptContent } from "../../contract/prompt.ts";
import type { ToolResult } from "../../kit/mcp.ts";
import { messageOf } from "../../model/errors.ts";
import type { Item, ItemOf } from "../../model/item.ts";
import { fieldsOf, opaqueSchema, sameJson } from "../../model/json.ts";
import { Later, untilAborted } from "../async.ts";
import type { Engine } from "../engine.ts";
import type { AgentWaits, Wait } from "./agent-waits.ts";
import { APP_SERVER, type ToolSet } from "./tool-set.ts";
import type { Verdicts } from "./verdicts.ts";

/** A call over MCP can arrive before the line that shows it. After this long it gets an item of the runtime's own. */
const ITEM_MS = 2000;
const OWN_ITEM = "app-call-";

interface Call {
  name: string;
  input: unknown;
  wait: Wait;
}

interface Candidate {
  key: string;
  item: ItemOf<"tool">;
}

function conflicts(shown: unknown, input: unknown): boolean {
  const fields = fieldsOf(input);
  return Object.entries(fieldsOf(shown)).some(
    ([key, value]) => Object.hasOwn(fields, key) && !sameJson(value, fields[key]),
  );
}

/** Runs the app's tools for the agent, and ties each call to the item that shows it. */
export class ToolCalls {
  /** By the ids of their `tool.call` facts. */
  readonly #native = new Map<string, Wait>();
  /** The calls that have no item yet. */
  readonly #unmatched = new Map<Call, Later<string>>();
  /** The running items that have a call, by the adapter's ids, with their tool's name. */
  readonly #matched = new Map<string, string>();
  #ownItems = 0;

  constructor(
    private readonly engine: Engine,
    private readonly waits: AgentWaits,
    private readonly verdicts: Verdicts,
    private readonly tools: ToolSet,
    private readonly sessionId: string,
  ) {
    engine.observe({
      fact: (fact) => this.#intercept(fact),
      jobsDone: () => this.#unmatched.size > 0 && this.#match(),
    });
  }

  /** For a call that came over MCP. `signal` aborts when the agent no longer waits. */
  async call(name: string, input: unknown, signal: AbortSignal): Promise<ToolResult> {
    const wait = this.waits.open(undefined);
    signal.addEventListener("abort", wait.withdraw, { once: true });
    return this.#run({ name, input, wait });
  }

  #intercept(fact: Fact): Fact | undefined {
    if (fact.type === "tool.call") void this.#callNatively(fact);
    else if (fact.type === "withdrawn") this.#native.get(fact.id)?.withdraw();
    else if (fact.type === "item" && fact.kind === "tool" && fact.name !== undefined) {
      const qualified = fact.server === undefined || fact.server === APP_SERVER;
      const name = this.#matched.get(fact.id) ?? (qualified ? this.tools.plainName(fact.name) : undefined);
      if (name !== undefined) return { ...fact, name, server: APP_SERVER };
    }
    return fact;
  }

  async #callNatively({ id, name, input, item }: FactOf<"tool.call">): Promise<void> {
    if (this.#native.has(id)) return;
    const wait = this.waits.open(item);
    this.#native.set(id, wait);
    const result = await this.#run({ name, input, wait });
    this.engine.later(() => {
      this.#native.delete(id);
      if (!wait.withdrawn) this.engine.decoder.respond?.({ type: "tool.result", id, ...result });
    });
  }

  async #run(call: Call): Promise<ToolResult> {
    const { engine } = this;
    const { wait } = call;
    let result: ToolResult;
    try {
      const key = await untilAborted(wait.signal, () => this.#itemFor(call));
      result = { content: await this.#runFor(call, key), isError: false };
    } catch (error) {
      result = { content: [{ type: "text", text: messageOf(error) || "The tool failed." }], isError: true };
    }
    this.#unmatched.delete(call);
    wait.end();
    const { aborted } = wait.signal;
    engine.later(() => this.#finishItem(wait.itemKey, result, aborted));
    return result;
  }

  async #runFor({ name, input, wait }: Call, key: string): Promise<ToolResult["content"]> {
    const { controls, progress } = this.engine;
    const { signal } = wait;
    const info = controls.itemInfo(key);
    if (!info || controls.isCancelled(key) || info.status !== "running") throw new Error("The call was cancelled.");
    // A verdict counts only for the input that it was given on.
    const item = controls.item(info.id) as ItemOf<"tool">;
    const allowed =
      item.verdict?.decision === "allow" && (item.verdict.by === "app" || this.#fits(item, { name, input }));
    if (!allowed) await this.engine.run(() => this.engine.machine.apply(this.#factFor(key, name, input)));
    const { deny, updatedInput = input } = allowed ? {} : await this.verdicts.decide(key, signal);
    if (deny !== undefined) throw new Error(deny);
    await progress.delivered();
    const context = { signal, sessionId: this.sessionId, itemId: info.id };
    return untilAborted(signal, () => this.tools.run(name, updatedInput, context));
  }

  async #itemFor(call: Call): Promise<string> {
    const { engine } = this;
    const named = call.wait.itemKey;
    if (await engine.run(() => engine.controls.itemInfo(named))) return named as string;
    const key = new Later<string>();
    const cancel = engine.after(ITEM_MS, () => {
      if (!this.#unmatched.has(call)) return;
      // The agent may have converted the values that it shows.
      const [only, other] = named === undefined ? this.#candidates(call.name) : [];
      this.#assign(call, only && !other ? only.key : `${OWN_ITEM}${++this.#ownItems}`);
    });
    this.#unmatched.set(call, key);
    engine.wake();
    return key.promise.finally(cancel);
  }

  #match(): boolean {
    for (const call of this.#unmatched.keys()) {
      const { itemKey } = call.wait;
      const found = itemKey === undefined ? this.#likelyItem(call) : this.engine.controls.itemInfo(itemKey);
      if (!found) continue;
      this.engine.step(() => this.#assign(call, found.key));
      return true;
    }
    return false;
  }

  /** The running items that show a call of this tool, and have none yet. */
  #candidates(name: string): Candidate[] {
    const { controls } = this.engine;
    const free = [...controls.running.values()].filter(({ kind, key }) => kind === "tool" && !this.#matched.has(key));
    const items = free.map(({ id, key }) => ({ key, item: controls.item(id) as ItemOf<"tool"> }));
    const exact = items.filter(({ item }) => item.name === name && item.server === APP_SERVER);
    if (exact.length > 0) return exact;
    const mentions = new RegExp(`(?:^|[^A-Za-z0-9])${name}(?![\\w-])`);
    return items.filter(({ item }) => !item.server && mentions.test(`${item.name} ${item.title ?? ""}`));
  }

  /** An agent may show an input wrapped, with more fields, or not at all. One with other values is a parallel call's. */
  #likelyItem({ name, input }: Call): Candidate | undefined {
    const candidates = this.#candidates(name);
    return (
      candidates.find(({ item }) => sameJson(item.input, input)) ??
      candidates.find(
        ({ item }) => item.input === undefined || (candidates.length === 1 && !conflicts(item.input, input)),
      )
    );
  }

  #assign(call: Call, key: string): void {
    const { machine, controls } = this.engine;
    const known = controls.itemInfo(key) !== undefined;
    machine.apply(this.#factFor(key, call.name, known ? undefined : call.input));
    call.wait.itemKey = key;
    this.#matched.set(key, call.name);
    this.#unmatched.get(call)?.resolve(key);
    this.#unmatched.delete(call);
  }

  #factFor(id: string, name: string, input: unknown): FactOf<"item"> {
    return { type: "item", kind: "tool", id, name, server: APP_SERVER, input: opaqueSchema.safeParse(input).data };
  }

  #fits(item: Item, { name, input }: Pick<Call, "name" | "input">): boolean {
    return item.kind === "tool" && item.name === name && sameJson(item.input ?? {}, input ?? {});
  }

  /** Not every agent tells that a call failed, and none ends an item of the runtime's own. */
  #finishItem(id: string | undefined, { content, isError }: ToolResult, aborted: boolean): void {
    const { machine, controls } = this.engine;
    if (id === undefined || controls.itemInfo(id)?.status !== "running") return;
    const { text, attachments: images } = promptContent(content);
    if (isError && !aborted) machine.apply({ type: "item.end", id, status: "failed", error: text });
    else if (id.startsWith(OWN_ITEM)) {
      const result = aborted
        ? { status: "interrupted" as const }
        : { status: "completed" as const, output: text, images };
      machine.apply({ type: "item", kind: "tool", id, ...result });
    }
  }
}
