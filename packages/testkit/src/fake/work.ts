/** What the fake agent does within one turn or subagent. */
import { isAbsolute } from "node:path";
import { setImmediate as breathe, setTimeout as sleep } from "node:timers/promises";
import { type ConnectContext, diffOfTexts } from "@turnwise/core/adapter";
import { resolveInside } from "@turnwise/core/node";
import type { FakeResult, FakeWork } from "./api.ts";
import type { AgentLine, AnswerLine, Call } from "./wire.ts";

const READ_BYTES = 64 * 1024;

/** What work needs of the agent that does it. */
export interface Surroundings {
  readonly context: ConnectContext;
  readonly asksForApproval: boolean;
  newId(): string;
  send(line: AgentLine): void;
  /** Sends a line that asks about a call, and waits for the host's answer. */
  ask(line: AgentLine & { id: string }): Promise<AnswerLine>;
  /** The signal of a call that can be stopped by itself. In the foreground, it also ends with `parent`. */
  stoppable(id: string, parent?: AbortSignal): AbortSignal;
}

type Outcome = FakeResult & { exitCode?: number };

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Like `work`, but rejects as soon as `signal` aborts. */
export function untilAborted<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** A script need not await a call, so the end of its turn must not become an unhandled rejection. */
function handled<Result>(promise: Promise<Result>): Promise<Result> {
  promise.catch(() => {});
  return promise;
}

function completed(output = ""): Outcome {
  return { status: "completed", output };
}

/** `onSay` hears each message. */
export function createWork(
  agent: Surroundings,
  signal: AbortSignal,
  thread?: string,
  onSay?: (text: string) => void,
): FakeWork {
  const { cwd, host, policy } = agent.context;
  const ask: Surroundings["ask"] = (line) => untilAborted(signal, agent.ask(line));

  function message(kind: "assistant" | "reasoning", text: string | string[]): void {
    if (signal.aborted) return;
    const id = agent.newId();
    for (const delta of [text].flat()) agent.send({ type: "text", id, thread, kind, delta });
    agent.send({ type: "done", id, status: "completed" });
    if (kind === "assistant") onSay?.([text].flat().join(""));
  }

  async function refusal(id: string, title: string | undefined): Promise<Outcome | undefined> {
    const needsApproval = title !== undefined && agent.asksForApproval;
    if (!policy && !needsApproval) return undefined;
    const { ok, text = "" } = await ask(policy ? { type: "check", id } : { type: "approve", id, title: title ?? "" });
    return ok ? undefined : { status: "declined", output: text };
  }

  async function finish(id: string, stop: AbortSignal, work: () => Promise<Outcome>): Promise<FakeResult> {
    const outcome = await untilAborted(stop, work()).catch((error): Outcome => {
      return { status: "failed", output: messageOf(error) };
    });
    agent.send(stop.aborted ? { type: "done", id, status: "interrupted" } : { type: "done", id, ...outcome });
    return { status: outcome.status, output: outcome.output };
  }

  /** Shows a call, asks about it, and does it. `title` is its approval's, if it needs one. */
  async function call(
    shown: Call,
    title: string | undefined,
    work: (id: string, stop: AbortSignal) => Promise<Outcome>,
  ): Promise<FakeResult> {
    // An interrupt that the app made in answer to the last event gets here first.
    await breathe();
    signal.throwIfAborted();
    const id = agent.newId();
    const background = "background" in shown && shown.background;
    agent.send({ type: "call", id, thread, call: shown });
    const refused = await (shown.kind === "ask" ? undefined : refusal(id, title))?.catch((error) => {
      agent.send({ type: "done", id, status: "interrupted" });
      throw error;
    });
    const stop = agent.stoppable(id, background ? undefined : signal);
    const result = finish(id, stop, async () => refused ?? work(id, stop));
    if (background && !refused) return completed();
    await result;
    signal.throwIfAborted();
    return result;
  }

  const locate = (path: string): Promise<string> =>
    resolveInside(host, isAbsolute(path) ? path : `${cwd}/${path}`, [cwd]);

  async function textOf(path: string): Promise<string> {
    const file = await locate(path);
    const chunks: Uint8Array[] = [];
    for (let offset = 0; ; ) {
      const chunk = await host.read(file, offset, READ_BYTES);
      if (chunk.length === 0) return Buffer.concat(chunks).toString();
      chunks.push(chunk);
      offset += chunk.length;
    }
  }

  async function write(path: string, text: string): Promise<FakeResult> {
    const before = await textOf(path).catch(() => undefined);
    const diff = diffOfTexts(path, before ?? "", text);
    return call({ kind: "write", path, isNew: before === undefined, diff }, path, async () => {
      await host.write(await locate(path), text);
      return completed();
    });
  }

  async function question(text: string, choices: string[], multiple: boolean): Promise<string[] | undefined> {
    let given: string[] | undefined;
    await call({ kind: "ask", question: text }, undefined, async (id) => {
      const { ok, answers } = await ask({ type: "question", id, text, choices, multiple });
      given = ok ? answers : undefined;
      return { status: ok ? "completed" : "declined", output: "" };
    });
    return given;
  }

  return {
    cwd,
    signal,
    say: (text) => message("assistant", text),
    think: (text) => message("reasoning", text),
    spend(usage) {
      if (!signal.aborted) agent.send({ type: "usage", id: agent.newId(), thread, usage });
    },
    command: (command, { output = "", exitCode = 0, until, background } = {}) =>
      handled(
        call({ kind: "command", command, background }, command, async () => {
          await until;
          return { status: exitCode === 0 ? "completed" : "failed", output, exitCode };
        }),
      ),
    write: (path, text) => handled(write(path, text)),
    read: (path) => handled(call({ kind: "read", path }, undefined, async () => completed(await textOf(path)))),
    fetch: (url, output) => handled(call({ kind: "fetch", url }, url, async () => completed(output))),
    tool: (name, input = {}) =>
      handled(
        call({ kind: "tool", name, input: JSON.stringify(input) }, undefined, async (id) => {
          if (!agent.context.tools?.some((tool) => tool.name === name)) throw new Error(`There is no tool "${name}".`);
          const { ok, text = "" } = await ask({ type: "run", id });
          return { status: ok ? "completed" : "failed", output: text };
        }),
      ),
    ask: (text, { choices = [], multiple = false } = {}) => handled(question(text, choices, multiple)),
    subagent: (description, script, { background = false } = {}) =>
      handled(
        call({ kind: "subagent", description, background }, undefined, async (id, stop) => {
          const over = new AbortController();
          let report = "";
          try {
            await script(createWork(agent, AbortSignal.any([stop, over.signal]), id, (text) => (report = text)));
          } finally {
            over.abort();
          }
          return completed(report);
        }),
      ),
    async wait(until = new Promise(() => {})) {
      await untilAborted(signal, typeof until === "number" ? sleep(until, undefined, { signal }) : until);
    },
  };
}
