import type { Capability, Failure } from "@turnwise/core";
import { listOf } from "@turnwise/core/adapter";
import type { Conversation } from "../conversation.ts";
import type { Link } from "../link.ts";
import { usageOf } from "../usage.ts";
import type { Fields } from "../values.ts";
import type { AcpClient, AcpSubagent } from "./extension.ts";

/** The failures that the prompt itself may have caused. */
const CAUSED_BY_PROMPT = new Set<unknown>(["bad_request", "context_full", "refusal"]);

/** Carries out what extensions say. */
export class ExtensionClient implements AcpClient {
  readonly #link: Link;
  readonly #conversation: Conversation;
  #modelCalls = 0;
  #forgotten = false;

  constructor(link: Link, conversation: Conversation) {
    this.#link = link;
    this.#conversation = conversation;
  }

  get running(): boolean {
    return this.#conversation.turns.running;
  }

  get cancelled(): boolean {
    return this.#conversation.turns.cancelled;
  }

  get mcpServers(): readonly string[] {
    return this.#link.servers;
  }

  update(update: Fields, sessionId?: unknown): void {
    this.#conversation.update(this.#conversation.threadOf(sessionId), update);
  }

  countUsage(value: unknown, from: { sessionId?: unknown; parentToolCallId?: unknown } = {}): void {
    const { calls, root, turns } = this.#conversation;
    const thread = calls.ownerOf(this.#conversation.threadOf(from.sessionId), { _meta: from });
    const usage = usageOf(value);
    if (!usage || (thread === root && !turns.begun)) return;
    const id = `${this.#link.run}/usage/${++this.#modelCalls}`;
    this.#link.report({ type: "usage", id, thread: thread.name, usage, model: turns.model });
  }

  subagents(): AcpSubagent[] {
    return this.#conversation.calls.delegates.running();
  }

  expectTurn(): void {
    this.#link.expectTurn();
  }

  supersedeMessage(): void {
    this.#conversation.root.supersedeMessage();
  }

  promptForgotten(): void {
    this.#forgotten = true;
  }

  sendContextAsText(): void {
    this.#conversation.prompts.embeds = false;
  }

  declare(capabilities: Partial<Record<Capability, boolean>>): void {
    this.#conversation.capabilities.declare(capabilities);
  }

  /** The agent has answered a prompt. One that it has forgotten goes with the next, unless that would fail too. */
  promptAnswered({ prompt }: Fields, error: Failure | undefined): void {
    if (!this.#forgotten) return;
    this.#forgotten = false;
    if (!CAUSED_BY_PROMPT.has(error?.kind)) {
      this.#conversation.prompts.remind(listOf(prompt));
      return;
    }
    const text = "The agent has dropped this prompt, and any context sent with it, from its history.";
    const id = this.#link.newId();
    this.#link.report({ type: "item", id, kind: "notice", level: "warning", code: "prompt_forgotten", text });
  }
}
