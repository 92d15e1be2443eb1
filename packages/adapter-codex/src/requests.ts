import { TurnwiseError } from "@turnwise/core";
import type { CommandOf } from "@turnwise/core/adapter";
import { OpenRequests, RPC_ERROR, type RpcId } from "@turnwise/core/kit";
import { ASKS, type Ask, askedAndAnswered, itemOf, outcomeOf } from "./asks.ts";
import type { Checks } from "./checks.ts";
import { tellDenial } from "./denials.ts";
import type { FileChanges } from "./file-changes.ts";
import { jsonOf, type Report, wordOf } from "./report.ts";
import type { Params, Rpc } from "./rpc.ts";
import type { Settings } from "./settings.ts";
import type { Thread } from "./thread.ts";

const DENIED = "The user has just denied one of your requests.";

/** Keeps `0` and `"0"` apart. */
const keyOf = (id: unknown): string => jsonOf(id) ?? "";

interface Parts {
  report: Report;
  rpc: Rpc;
  settings: Settings;
  checks: Checks;
  fileChanges: FileChanges;
}

/** Codex's requests, from the question to the answer. Every one gets a response. */
export class Requests {
  readonly #parts: Parts;
  readonly #open: OpenRequests<Ask & { thread: Thread | undefined }>;
  /** The items of the approvals that wait for their files to be read, by wire id. */
  readonly #unshown = new Map<unknown, string>();
  /** The denials that are written once Codex has their reason, so that the model's next call holds both. */
  readonly #denials = new Map<string, () => void>();
  /** The reasons for denials that stop a turn. Codex would drop them with it, so they follow its end. */
  readonly #lateReasons = new Map<Thread, () => void>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#open = new OpenRequests(parts);
  }

  asked(id: RpcId, method: string, params: Params, thread: Thread | undefined): void {
    const item = method === "item/fileChange/requestApproval" ? itemOf(params, thread) : undefined;
    if (item === undefined) {
      this.#show(id, method, params, thread);
      return;
    }
    this.#unshown.set(id, item);
    this.#parts.fileChanges.beforeApproval(item, () => {
      if (this.#unshown.delete(id)) this.#show(id, method, params, thread);
    });
  }

  #show(id: RpcId, method: string, params: Params, thread: Thread | undefined): void {
    const { report, rpc, checks } = this.#parts;
    const ask = this.#read(id, method, params, thread);
    if (!ask) return;
    if (!thread) ask.item = undefined;
    else if (ask.item !== undefined && ask.tool) {
      report({ type: "item", kind: "tool", id: ask.item, ...thread.place(wordOf(params.turnId)), ...ask.tool });
    } else if (ask.item !== undefined && !thread.open.has(ask.item)) ask.item = undefined;
    const [first] = ask.choices;
    if (ask.plain && checks.isAllowed(ask.item) && first?.kind === "allow" && typeof first.result !== "function") {
      markApproved(thread, ask.item);
      rpc.respond(id, first.result);
      return;
    }
    // The policy saw only the call, and not what more this asks for, such as leaving the sandbox.
    if (ask.fields.kind === "approval" && checks.isAllowed(ask.item)) ask.fields.needsPerson = true;
    const options = ask.choices.map(({ id, kind, label }) => ({ id, kind, label }));
    const request = { id: keyOf(id), thread: thread?.item, item: ask.item, ...ask.fields, options };
    this.#open.open(id, request, { ...ask, thread });
  }

  /** A request that can't be served is refused, so that Codex doesn't wait for it. */
  #read(id: RpcId, method: string, params: Params, thread: Thread | undefined): Ask | undefined {
    const { report, rpc, settings, fileChanges } = this.#parts;
    const read = ASKS.get(method);
    if (!read) {
      rpc.refuse(id, RPC_ERROR.methodNotFound, `turnwise does not serve ${method}`);
      report({ type: "diagnostic", code: "unknown_message", message: `unknown request ${keyOf(method)}` });
      return undefined;
    }
    try {
      return read(params, { thread, changesOf: (item) => fileChanges.of(item), mayEscalate: settings.mayEscalate });
    } catch (error) {
      rpc.refuse(id, RPC_ERROR.invalidParams, `turnwise could not read this request: ${String(error)}`);
      throw error;
    }
  }

  answer({ request, option, answers, message }: CommandOf<"answer">): void {
    const { rpc } = this.#parts;
    this.#open.answer(request, ({ wireId, ask: { choices, thread } }) => {
      const chosen = choices.find(({ id }) => id === option.id)?.result;
      if (!chosen) throw new TurnwiseError("not_found", `Codex has no option ${option.id} for this request`);
      const result = typeof chosen === "function" ? chosen(answers ?? {}) : chosen;
      const respond = (): void => rpc.respond(wireId, result);
      if (!message || !thread || !option.kind.startsWith("deny")) return respond();
      const tell = (): void => tellDenial(rpc, thread.id, request, DENIED, message);
      if (result.decision === "cancel") {
        this.#lateReasons.set(thread, tell);
        respond();
      } else {
        this.#denials.set(request, respond);
        tell();
      }
    });
  }

  /** The host wrote the reason for a denial. */
  reasonSent(request: string, message: string | undefined): void {
    const open = this.#open.all().find(({ fact }) => fact.id === request);
    if (open) this.#end(open.wireId, "denied", undefined, message);
  }

  /** Codex has taken or refused the reason for a denial. */
  reasonAnswered(request: string): void {
    this.#denials.get(request)?.();
    this.#denials.delete(request);
  }

  turnEnded(thread: Thread): void {
    this.#lateReasons.get(thread)?.();
    this.#lateReasons.delete(thread);
  }

  /** The host wrote this result. Without one, the request was withdrawn or got an error. */
  ended(id: unknown, result?: unknown): void {
    this.#unshown.delete(id);
    const ask = this.#open.get(id)?.ask;
    if (ask) this.#end(id, outcomeOf(ask, result), result);
  }

  #end(id: unknown, outcome: ReturnType<typeof outcomeOf>, result: unknown, message?: string): void {
    if (outcome === "answered") this.#linkForm(id);
    const ask = this.#open.end(id, outcome, { message })?.ask;
    if (outcome === "allowed") markApproved(ask?.thread, ask?.item);
    if (!ask?.tool || ask.item === undefined) return;
    const status = outcome === "cancelled" ? "interrupted" : outcome === "denied" ? "declined" : "completed";
    const { questions } = ask.fields;
    const granted = status === "completed" ? { output: jsonOf(result) } : undefined;
    const fields = questions ? askedAndAnswered(questions, result) : granted;
    this.#parts.report({ type: "item", kind: "tool", id: ask.item, ...fields, status });
  }

  /**
   * Puts an answered form on the MCP call that asked it, if that can only be one, and it holds no other form. An open
   * form names no item, since declining the form would mark the call as declined while it runs on.
   */
  #linkForm(id: unknown): void {
    const form = this.#open.get(id);
    const server = form?.fact.server;
    if (!form || server === undefined) return;
    const [only, other] = [...(form.ask.thread?.open ?? [])].filter(([, { call }]) => call?.server === server);
    if (!only || other) return;
    const [item, call] = only;
    if (!call.hasForm) this.#parts.report({ ...form.fact, item });
    call.hasForm = true;
  }

  /** Ends the requests about an item that Codex has given up, and says whether there were any. */
  withdraw(item: string): boolean {
    const shown = this.#open.all().flatMap(({ wireId, ask }) => (ask.item === item ? [wireId] : []));
    const unshown = [...this.#unshown].flatMap(([wireId, each]) => (each === item ? [wireId] : []));
    for (const wireId of [...shown, ...unshown]) this.ended(wireId);
    return shown.length + unshown.length > 0;
  }
}

function markApproved(thread: Thread | undefined, item: string | undefined): void {
  const open = item === undefined ? undefined : thread?.open.get(item);
  if (open) open.approved = true;
}
