import type { ErrorCode, Failure } from "@turnwise/core";
import { type DecoderContext, stringOf } from "@turnwise/core/adapter";
import { isPolicyHook } from "./hook.ts";
import { authOf, usesOpenAiLogin } from "./login.ts";
import { CAPABILITIES, type CodexOptions } from "./options.ts";
import { isUnanswered } from "./reconcile.ts";
import { type Report, wordOf } from "./report.ts";
import { Resumption } from "./resumption.ts";
import { type Call, isOwn, type Params, type Rpc } from "./rpc.ts";
import type { Settings } from "./settings.ts";
import type { Thread } from "./thread.ts";
import { type Found, threadParams } from "./thread-params.ts";
import type { Threads } from "./threads.ts";
import { readHooks, readOpened } from "./wire.ts";

const MAX_MODELS = 200;
const NEW_INSTRUCTIONS = "These instructions from the app replace any that it gave earlier:\n\n";
/** The calls that a session can't do without, beside those for its thread and its history. */
const REQUIRED = new Set([
  "initialize",
  "config/read",
  "hooks/list",
  "thread/start",
  "thread/revert",
  "thread/inject_items",
  "thread/settings/update",
]);

interface Parts {
  report: Report;
  rpc: Rpc;
  threads: Threads;
  settings: Settings;
}

/**
 * From `initialize` to `ready`: the login, the models, Codex's settings and hooks, the thread, its history, and what
 * can be set only once the thread is open. Each result sends the next call.
 */
export class Handshake {
  readonly #context: DecoderContext;
  readonly #own: CodexOptions;
  readonly #parts: Parts;
  readonly #found: Found = {};
  /** OpenAI compacts a conversation itself, and only Codex's raw events tell what that spends. */
  #rawEvents = false;
  /** The thread has the ids by which its turns are rewound. Those of older versions don't. */
  #paginated = false;
  #resumption: Resumption | undefined;
  /** The calls that are still to be made once the thread is open. */
  readonly #lastSteps: (() => void)[] = [];
  #ready = false;

  constructor(context: DecoderContext, own: CodexOptions, parts: Parts) {
    this.#context = context;
    this.#own = own;
    this.#parts = parts;
  }

  get ready(): boolean {
    return this.#ready;
  }

  /** Whether notifications must wait, so that they follow the history. */
  get loading(): boolean {
    return this.#resumption !== undefined;
  }

  start(): void {
    // Questions, settings and stopping a command are in Codex's experimental API.
    const capabilities = { experimentalApi: true, optOutNotificationMethods: ["rawResponseItem/completed"] };
    this.#parts.rpc.call("initialize", { clientInfo: { name: "turnwise", version: "1" }, capabilities });
  }

  result(call: Call, result: Params): void {
    const { report, rpc, settings } = this.#parts;
    switch (call.method) {
      case "initialize":
        report({ type: "info", agentVersion: /\/(\S+)/.exec(stringOf(result.userAgent) ?? "")?.[1] });
        rpc.notify("initialized");
        rpc.call("account/read", {});
        return;
      case "model/list":
        settings.listModels(result);
        if (isOwn(call)) this.#readSettings();
        return;
      case "thread/start":
      case "thread/resume":
      case "thread/fork":
        this.#opened(call, result);
        return;
      default:
        if (isOwn(call) && !this.#ready) this.#ownResult(call, result);
    }
  }

  #ownResult({ method, params }: Call, result: Params): void {
    if (method === "account/read") this.#accountRead(result);
    else if (method === "config/read") this.#settingsRead(result);
    else if (method === "hooks/list") this.#hooksListed(params, result);
    else if (method === "thread/turns/list") this.#page(wordOf(params.threadId), result);
    else if (REQUIRED.has(method)) this.#nextStep();
  }

  /** Says whether the call was a step of the handshake. */
  failed(call: Call, { code, message }: Failure): boolean {
    if (this.#ready) return false;
    const { method } = call;
    const threadId = wordOf(call.params.threadId);
    const refused = code === "agent_error";
    // A session can do without these two.
    if (method === "account/read" || method === "model/list") {
      if (isOwn(call)) this.#readSettings();
    } else if (method === "thread/turns/list") {
      if (threadId !== this.#parts.threads.root?.id) this.#page(threadId);
      else this.#fail(refused ? "resume_failed" : code, `no history for ${threadId}: ${message}`);
    } else if (method === "thread/resume" || method === "thread/fork") {
      const { previous } = this.#context;
      if (previous && isUnanswered(previous) && message.includes("no rollout found")) this.#open(undefined);
      else
        this.#fail(refused ? "resume_failed" : code, `Codex could not load the conversation ${threadId}: ${message}`);
    } else if (REQUIRED.has(method)) this.#fail(code, refused ? `Codex refused ${method}: ${message}` : message);
    else return false;
    return true;
  }

  /** Stops waiting for history. Another program's recording may never ask for it. */
  stopLoading(): void {
    if (!this.#resumption) return;
    this.#reportHistory();
    this.#finish();
  }

  /** Codex reads a thread's instructions only when it begins, and after a compaction. */
  restateInstructions(): void {
    const { rpc, threads } = this.#parts;
    const { instructions, resume } = this.#context.options;
    if (threads.root && instructions && resume)
      rpc.inject(threads.root.id, "developer", NEW_INSTRUCTIONS + instructions);
  }

  #accountRead(result: Params): void {
    const { report, rpc } = this.#parts;
    const auth = authOf(result, this.#own);
    this.#rawEvents = usesOpenAiLogin(result, this.#own);
    report({ type: "info", auth });
    if (auth.loggedIn || this.#context.probing) rpc.call("model/list", { limit: MAX_MODELS });
    else this.#fail("auth_required", `Codex is not logged in. ${auth.hint}`);
  }

  #readSettings(): void {
    const { cwd, options, probing } = this.#context;
    if (probing || options.settings === "none") this.#parts.rpc.call("config/read", { cwd, includeLayers: true });
    else this.#listHooks();
  }

  #settingsRead(result: Params): void {
    this.#found.config = result;
    if (!this.#context.probing) {
      this.#listHooks();
      return;
    }
    // Opening a thread would start its MCP servers, and may mark the project as trusted.
    this.#parts.settings.preview(result);
    this.#finish();
  }

  #listHooks(): void {
    const { cwd, options, policy } = this.#context;
    if (policy || options.settings === "none") this.#parts.rpc.call("hooks/list", { cwds: [cwd] });
    else this.#open(options.resume);
  }

  /** The first list gives the hash by which the policy's hook is trusted. The thread's own shows that it is. */
  #hooksListed({ threadId }: Params, result: Params): void {
    const hooks = readHooks(result).data.flatMap((entry) => entry.hooks);
    if (threadId === undefined) {
      this.#found.hooks = hooks;
      this.#open(this.#context.options.resume);
    } else if (hooks.some((hook) => isPolicyHook(hook) && hook.enabled && hook.trustStatus === "trusted")) {
      this.#nextStep();
    } else {
      const causes = "its managed settings allow no other hooks, or `config` replaces `hooks.PreToolUse`";
      this.#fail("unsupported", `Codex won't run the hook that a policy needs. It may be that ${causes}.`);
    }
  }

  #open(threadId: string | undefined): void {
    const { rpc } = this.#parts;
    const params = threadParams(this.#context, this.#own, this.#found);
    const method = this.#context.options.fork ? "thread/fork" : "thread/resume";
    if (threadId !== undefined) rpc.call(method, { ...params, threadId, excludeTurns: true });
    else rpc.call("thread/start", { ...params, experimentalRawEvents: this.#rawEvents || undefined });
  }

  #opened(call: Call, result: Params): void {
    const { report, rpc, threads, settings } = this.#parts;
    const { thread, reasoningEffort: effort, sandbox: sandboxPolicy, ...rest } = readOpened(result);
    if (threads.get(thread.id)) return;
    const first = !threads.root;
    const root = threads.add(thread.id);
    this.#paginated = thread.historyMode === "paginated";
    const capabilities = CAPABILITIES.filter((each) => each !== "rewind" || this.#paginated);
    const title = thread.name ?? undefined;
    report({ type: "info", agentSessionId: thread.id, resumeToken: thread.id, title, capabilities });
    settings.update({ ...rest, effort, sandboxPolicy }, true);
    root.inherited = call.method !== "thread/start";
    if (!first) return;
    this.#resumption = new Resumption(report, rpc, thread.id, thread.turns ?? []);
    if (root.inherited && call.params.excludeTurns === true) this.#resumption.load(thread.id);
    else this.#loaded(root);
  }

  #page(threadId: string, result?: Params): void {
    const { root } = this.#parts.threads;
    this.#resumption?.page(threadId, result);
    if (root && this.#resumption?.loaded) this.#loaded(root);
  }

  #loaded({ id: threadId, inherited }: Thread): void {
    const { rpc, settings } = this.#parts;
    const { options, policy, previous } = this.#context;
    const { mode, instructions } = options;
    const beforeTurnId = this.#reportHistory();
    const steps = this.#lastSteps;
    if (policy) steps.push(() => rpc.call("hooks/list", { threadId }));
    if (beforeTurnId !== undefined) steps.push(() => rpc.call("thread/revert", { threadId, beforeTurnId }));
    if (inherited && instructions && (instructions !== previous?.instructions || beforeTurnId !== undefined)) {
      steps.push(() => this.restateInstructions());
    }
    // Plan mode can't be asked for when a thread is opened, and a resumed thread comes back in it.
    if (mode !== undefined && mode !== settings.mode) {
      steps.push(() => rpc.call("thread/settings/update", { threadId, ...settings.change("mode", mode) }));
    }
    this.#nextStep();
  }

  /** Gives the first turn that Codex must forget. */
  #reportHistory(): string | undefined {
    const { threads } = this.#parts;
    const { previous, options } = this.#context;
    const resumption = this.#resumption;
    this.#resumption = undefined;
    const unwanted = resumption?.report(this.#paginated ? previous : undefined, options.fork === true);
    if (threads.root) threads.release(threads.root);
    return unwanted;
  }

  #nextStep(): void {
    const step = this.#lastSteps.shift();
    if (step) step();
    else this.#finish();
  }

  #finish(): void {
    if (!this.#ready) this.#parts.report({ type: "ready" });
    this.#ready = true;
  }

  #fail(code: ErrorCode, message: string): void {
    this.#parts.report({ type: "fatal", error: { code, message } });
  }
}
