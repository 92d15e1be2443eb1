import type { ErrorCode, Failure } from "@turnwise/core";
import type { DecoderContext } from "@turnwise/core/adapter";
import { History } from "./history.ts";
import { CAPABILITIES, type CodexOptions, threadParams } from "./options.ts";
import { type Report, wordOf } from "./report.ts";
import { type Call, isOwn, type Params, type Rpc } from "./rpc.ts";
import type { Settings } from "./settings.ts";
import type { Threads } from "./threads.ts";
import { readOpened, readTurnPage } from "./wire.ts";

const TURNS_PER_PAGE = 10;
const MAX_MODELS = 200;

interface Parts {
  report: Report;
  rpc: Rpc;
  threads: Threads;
  settings: Settings;
}

/** From `initialize` to `ready`: the login, the models, the thread, its history, the mode. Each result sends the next. */
export class Handshake {
  readonly #context: DecoderContext;
  readonly #own: CodexOptions;
  readonly #parts: Parts;
  #history: History | undefined;
  /** The threads whose turns are still to come. */
  readonly #loading = new Set<string>();
  #ready = false;

  constructor(context: DecoderContext, own: CodexOptions, parts: Parts) {
    this.#context = context;
    this.#own = own;
    this.#parts = parts;
  }

  start(): void {
    // Questions, settings and stopping a command are in Codex's experimental API.
    const capabilities = { experimentalApi: true };
    this.#parts.rpc.call("initialize", { clientInfo: { name: "turnwise", version: "1" }, capabilities });
  }

  result(call: Call, result: Params): void {
    const { report, rpc, settings } = this.#parts;
    switch (call.method) {
      case "initialize": {
        const agentVersion = typeof result.userAgent === "string" ? /\/(\S+)/.exec(result.userAgent)?.[1] : undefined;
        report({ type: "info", agentVersion });
        rpc.notify("initialized");
        rpc.call("account/read", {});
        return;
      }
      case "account/read":
        if (!isOwn(call)) return;
        if (result.requiresOpenaiAuth !== true || result.account) rpc.call("model/list", { limit: MAX_MODELS });
        else this.#fail("auth_required", "Codex is not logged in. Run `codex login`.");
        return;
      case "model/list":
        settings.listModels(result);
        if (isOwn(call)) this.#open();
        return;
      case "thread/start":
      case "thread/resume":
      case "thread/fork":
        this.#opened(call, result);
        return;
      case "thread/turns/list":
        if (isOwn(call)) this.#page(wordOf(call.params.threadId), result);
        return;
      case "thread/settings/update":
        if (isOwn(call)) this.#finish();
    }
  }

  /** Says whether the call was a step of the handshake. */
  failed(call: Call, { code, message }: Failure): boolean {
    if (this.#ready) return false;
    const threadId = wordOf(call.params.threadId);
    const notResumed = code === "agent_error" ? "resume_failed" : code;
    switch (call.method) {
      // A session can do without these two.
      case "account/read":
      case "model/list":
        if (isOwn(call)) this.#open();
        return true;
      case "thread/turns/list":
        if (threadId === this.#parts.threads.root?.id) this.#fail(notResumed, `no history for ${threadId}: ${message}`);
        else this.#loaded(threadId);
        return true;
      case "thread/resume":
      case "thread/fork":
        this.#fail(notResumed, `Codex could not load the conversation ${threadId}: ${message}`);
        return true;
      case "initialize":
      case "thread/start":
      case "thread/settings/update":
        this.#fail(code, code === "agent_error" ? `Codex refused ${call.method}: ${message}` : message);
        return true;
      default:
        return false;
    }
  }

  /** Stops waiting for history. Another program's recording may never ask for it. */
  stopLoading(): void {
    if (!this.#history) return;
    this.#replay();
    this.#finish();
  }

  #open(): void {
    const { cwd, options } = this.#context;
    const params = threadParams(cwd, options, this.#own);
    const earlier = { ...params, threadId: options.resume, excludeTurns: true };
    if (options.resume === undefined) this.#parts.rpc.call("thread/start", params);
    else this.#parts.rpc.call(options.fork ? "thread/fork" : "thread/resume", earlier);
  }

  #opened(call: Call, result: Params): void {
    const { report, threads, settings } = this.#parts;
    const { thread, reasoningEffort: effort, sandbox: sandboxPolicy, ...rest } = readOpened(result);
    if (threads.get(thread.id)) return;
    const first = !threads.root;
    const root = threads.add(thread.id);
    // `thread/revert` refuses the threads of older versions.
    const capabilities = CAPABILITIES.filter((each) => each !== "rewind" || thread.historyMode === "paginated");
    const title = thread.name ?? undefined;
    report({ type: "info", agentSessionId: thread.id, resumeToken: thread.id, title, capabilities });
    settings.update({ ...rest, effort, sandboxPolicy }, true);
    root.inherited = call.method !== "thread/start";
    if (!first) return;
    this.#history = new History(report);
    if (root.inherited && call.params.excludeTurns === true) this.#load(thread.id);
    else {
      this.#history.add(thread.id, thread.turns ?? []);
      this.#loaded(thread.id);
    }
  }

  #load(threadId: string, cursor?: string): void {
    this.#loading.add(threadId);
    const page = { itemsView: "full", sortDirection: "asc", limit: TURNS_PER_PAGE, cursor };
    this.#parts.rpc.call("thread/turns/list", { threadId, ...page });
  }

  #page(threadId: string, result: Params): void {
    if (!this.#history) return;
    const { data, nextCursor } = readTurnPage(result);
    for (const child of this.#history.add(threadId, data)) {
      if (!this.#history.has(child) && !this.#loading.has(child)) this.#load(child);
    }
    if (nextCursor) this.#load(threadId, nextCursor);
    else this.#loaded(threadId);
  }

  #loaded(threadId: string): void {
    this.#loading.delete(threadId);
    if (this.#loading.size > 0 || !this.#history) return;
    this.#replay();
    // Plan mode can't be asked for when a thread is opened, and a resumed thread comes back in it.
    const { rpc, settings, threads } = this.#parts;
    const { mode } = this.#context.options;
    if (mode === undefined || mode === settings.mode) this.#finish();
    else rpc.call("thread/settings/update", { threadId: threads.root?.id, ...settings.change("mode", mode) });
  }

  /** Whether notifications must wait, so that they follow the history. */
  get loading(): boolean {
    return this.#history !== undefined;
  }

  #replay(): void {
    const { threads } = this.#parts;
    const history = this.#history;
    this.#history = undefined;
    if (!threads.root) return;
    history?.replay(threads.root.id);
    threads.release(threads.root);
  }

  #finish(): void {
    if (!this.#ready) this.#parts.report({ type: "ready" });
    this.#ready = true;
  }

  #fail(code: ErrorCode, message: string): void {
    this.#parts.report({ type: "fatal", error: { code, message } });
  }
}
