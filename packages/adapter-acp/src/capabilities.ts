import type { Capability } from "@turnwise/core";
import type { Link } from "./link.ts";
import type { Offer } from "./offer.ts";
import type { AcpOptions } from "./options.ts";
import type { Settings } from "./settings.ts";

const OF_SOME_AGENT: readonly Capability[] = [
  "model",
  "mode",
  "instructions",
  "mcpServers",
  "resume",
  "fork",
  "tools",
  "images",
  "steer",
  "interrupt",
  "denyMessage",
  "setOption",
  "stop",
  "listSessions",
  "approvals",
  "questions",
  "subagents",
  "usage",
  "cost",
];

/** All that an agent with these options may be able to do. */
export function possibleCapabilities({ supports = [] }: AcpOptions): Capability[] {
  return [...OF_SOME_AGENT, ...supports];
}

/** What one session can do, by its handshake, its settings, and what the agent shows later. */
export class Capabilities {
  readonly #link: Link;
  readonly #settings: Settings;
  readonly #declared: Partial<Record<Capability, boolean>> = {};
  #offer: Offer | undefined;
  #reported = "";

  constructor(link: Link, settings: Settings) {
    this.#link = link;
    this.#settings = settings;
  }

  /** There is a session, so reporting begins. */
  open(offer: Offer): void {
    this.#offer = offer;
    this.publish();
  }

  /** Outranks the handshake. */
  declare(capabilities: Partial<Record<Capability, boolean>>): void {
    Object.assign(this.#declared, capabilities);
    this.publish();
  }

  /** Reports the capabilities, if they have changed. */
  publish(): void {
    const offer = this.#offer;
    if (!offer) return;
    const has: Partial<Record<Capability, boolean>> = {
      model: this.#settings.option("model") !== undefined,
      mode: this.#settings.option("mode") !== undefined,
      instructions: offer.systemPrompt,
      mcpServers: Object.values(offer.mcp).includes(true),
      resume: offer.load || offer.resume,
      fork: offer.fork,
      ...Object.fromEntries((this.#link.options.supports ?? []).map((name) => [name, true])),
      tools: offer.mcp.stdio,
      images: offer.images,
      steer: offer.steer,
      interrupt: true,
      setOption: this.#settings.size > 0,
      stop: this.#link.version === 2,
      listSessions: offer.list,
      approvals: true,
      questions: true,
      subagents: true,
      usage: true,
      ...this.#declared,
    };
    const capabilities = (Object.keys(has) as Capability[]).filter((name) => has[name]);
    if (capabilities.join() === this.#reported) return;
    this.#reported = capabilities.join();
    this.#link.report({ type: "info", capabilities });
  }
}
