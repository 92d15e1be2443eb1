import type { Failure } from "@turnwise/core";
import type { DecoderContext, Fact } from "@turnwise/core/adapter";
import type { RpcId } from "@turnwise/core/kit";
import type { AcpOptions } from "./options.ts";

/** The error codes that ACP adds to JSON-RPC's. */
export const ACP_ERROR = {
  cancelled: -32800,
  authRequired: -32000,
  resourceNotFound: -32002,
} as const;

/** How long an agent takes, at most, to start the turn that finished background work calls for. */
const OWN_TURN_MS = 3000;

/** The agent's answer to one of the host's requests. */
export interface Response {
  result?: unknown;
  error?: Failure;
}

export function resultLine(id: RpcId, result: unknown): string {
  return JSON.stringify({ jsonrpc: "2.0", id, result });
}

export function errorLine(id: RpcId, code: number, message: string): string {
  return JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } });
}

/** What every part of the decoder shares: the way to the machine, the way to the agent, and the names in use. */
export class Link {
  readonly context: DecoderContext;
  readonly options: AcpOptions;
  version: 1 | 2 = 1;
  /** The agent's id for the root session, once it is known. */
  sessionId: string | undefined;
  /** The id of the `initialize` request. It sets this process's items apart from those of a session that it resumes. */
  run: string | undefined;
  /** The agent has shown that it starts turns by itself: it says where each turn came from (Claude). */
  startsTurns = false;
  /** Background work has ended since the last turn began, or may end unseen. */
  ownTurnDue = false;
  /** The names of the MCP servers that the host gave the agent. */
  servers: readonly string[] = [];
  #ids = 0;

  constructor(context: DecoderContext, options: AcpOptions) {
    this.context = context;
    this.options = options;
  }

  report(fact: Fact): void {
    this.context.report(fact);
  }

  diagnose(code: string, message: string): void {
    this.context.report({ type: "diagnostic", code, message });
  }

  backgroundEnded(): void {
    if (!this.startsTurns) return;
    this.ownTurnDue = true;
    this.expectTurn();
  }

  expectTurn(): void {
    this.report({ type: "due", withinMs: OWN_TURN_MS });
  }

  /** An id for an item or a turn. The agent's own won't do: they repeat across messages, sessions and processes. */
  newId(): string {
    return `${this.run?.slice(0, 8) ?? ""}.${++this.#ids}`;
  }

  request(id: string, method: string, params: object): void {
    this.context.write(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
  }

  notify(method: string, params: object): void {
    this.context.write(JSON.stringify({ jsonrpc: "2.0", method, params }));
  }

  respond(id: RpcId, result: object): void {
    this.context.write(resultLine(id, result));
  }

  refuse(id: RpcId, code: number, message: string): void {
    this.context.write(errorLine(id, code, message));
  }
}
