import type { Failure } from "@turnwise/core";
import { contentOf } from "./input.ts";
import { readUserMessage } from "./item-wire.ts";
import type { Report } from "./report.ts";
import type { Call, Rpc } from "./rpc.ts";
import { readPrompt, type WireItem } from "./wire.ts";

interface Sent {
  readonly text: string;
  steer: boolean;
  /** The turn that Codex said it would go to. */
  turn?: string;
  taken?: boolean;
}

function idOf(call: Call): string {
  return readPrompt(call.params).clientUserMessageId ?? `prompt-${call.id}`;
}

/** Follows each prompt and steer from the line that sent it to Codex's echo of it. */
export class Prompts {
  readonly #sent = new Map<string, Sent>();
  readonly #report: Report;
  readonly #rpc: Rpc;

  constructor(report: Report, rpc: Rpc) {
    this.#report = report;
    this.#rpc = rpc;
  }

  sent(call: Call): void {
    const id = idOf(call);
    const content = contentOf(readPrompt(call.params).input);
    if (!this.#sent.has(id)) this.#report({ type: "prompt.sent", id, ...content });
    this.#sent.set(id, { text: content.text, steer: call.method === "turn/steer" });
  }

  /** Whether Codex has a prompt that it has neither read nor refused. */
  get waiting(): boolean {
    return this.#sent.size > 0;
  }

  accepted(call: Call, turn: string): void {
    const sent = this.#sent.get(idOf(call));
    if (sent) sent.turn = turn;
  }

  /** A steer that just missed its turn goes again as a prompt, if it was this adapter that sent it. */
  rejected(call: Call, error: Failure, turn: string | undefined): void {
    const id = idOf(call);
    const { expectedTurnId, ...params } = call.params;
    const missed = call.method === "turn/steer" && (expectedTurnId !== turn || /no active turn/.test(error.message));
    if (missed && id === call.id) this.#rpc.call("turn/start", params, id);
    else this.#refuse(id, error);
  }

  /** The prompt that this turn began with. The echo comes late, and not at all if the turn fails early. */
  opening(turn: string): string | undefined {
    for (const [id, sent] of this.#sent) {
      if (sent.steer || sent.taken || (sent.turn ?? turn) !== turn) continue;
      sent.turn = turn;
      sent.taken = true;
      return id;
    }
    return undefined;
  }

  /** Whether this user message is the echo of something that the host sent. */
  echoes(item: WireItem): boolean {
    const { clientId, content } = readUserMessage(item);
    const id = clientId ?? this.#match(contentOf(content).text);
    if (id === undefined || !this.#sent.has(id)) return false;
    if (!this.#sent.get(id)?.taken) this.#report({ type: "prompt.taken", id });
    this.#sent.delete(id);
    return true;
  }

  #match(text: string): string | undefined {
    for (const [id, sent] of this.#sent) if (sent.text === text) return id;
    return undefined;
  }

  /** Codex forgets a steer that it had accepted and not yet read when the turn ended. */
  ended(turn: string, status: string): void {
    for (const [id, sent] of this.#sent) {
      if (sent.turn !== turn) continue;
      const code = status === "interrupted" ? "aborted" : "agent_error";
      if (sent.taken) this.#sent.delete(id);
      else this.#refuse(id, { code, message: `the turn ended (${status}) before Codex read this prompt` });
    }
  }

  #refuse(id: string, error: Failure): void {
    this.#sent.delete(id);
    this.#report({ type: "prompt.refused", id, error });
  }
}
