import type { Failure, Usage } from "@turnwise/core";
import { failureOfResult } from "../conversation/failures.ts";
import { combine } from "../conversation/usage.ts";
import { promptOf } from "../conversation/user-text.ts";
import type { Report } from "../values.ts";
import type { Result } from "../wire.ts";

/** How long a finished task may take to wake the agent. It takes about 100 ms on an idle machine. */
const WAKE_MS = 3000;
/** The same, once Claude Code has called itself idle, which a task that ends just then can overtake. */
const LAST_WAKE_MS = 150;

interface OpenTurn {
  id: string;
  /** The turn's `init` has come. Prompts that are taken before it merge into one message. */
  begun: boolean;
  /** The message is no prompt, as for `session.compact()`. Claude Code runs a turn for it, which is not shown. */
  aside: boolean;
  model?: string;
  failure?: Failure;
}

/** The root's turns, and which of them takes which prompt. */
export class Turns {
  /** The host's lines are among the frames. A capture of stdout alone has none. */
  hosted = false;
  /** The last prompt that the agent took. */
  lastPrompt: string | undefined;
  readonly #report: Report;
  /** Prompts that were sent and not yet taken, and whether each is an aside. */
  readonly #waiting = new Map<string, boolean>();
  #open: OpenTurn | undefined;
  /** Older versions don't announce prompts with `command_lifecycle`. */
  #announces = false;
  /** Notifications that the agent has yet to read. */
  #wakes = 0;
  #count = 0;
  /** The last turn that was shown, to which a compaction between turns adds its usage. */
  #last: { id: string; usage: Usage | undefined } | undefined;

  constructor(report: Report) {
    this.#report = report;
  }

  get running(): boolean {
    return this.#open !== undefined;
  }

  /** A turn runs, or a prompt waits for one. */
  get busy(): boolean {
    return this.running || this.#waiting.size > 0;
  }

  get aside(): boolean {
    return this.#open?.aside === true;
  }

  sent(id: string, content: unknown, aside: boolean): void {
    // A prompt between turns is sent only once nothing is due, so a wake that is still counted will never come.
    if (!this.#open && this.#announces) this.#wakes = 0;
    this.#waiting.set(id, aside);
    if (!aside) this.#report({ type: "prompt.sent", id, ...promptOf(content) });
  }

  lifecycle(id: string, state: string): void {
    this.#announces = true;
    if (state === "queued") return;
    if (state === "started" || state === "completed") {
      this.#take(id);
      return;
    }
    const aside = this.#waiting.get(id);
    if (!this.#waiting.delete(id)) return;
    const error = { code: state === "cancelled" ? "aborted" : "agent_error", message: `The prompt was ${state}.` };
    this.#report({ type: aside ? "reply" : "prompt.refused", id, error });
  }

  /** The agent repeated a prompt. Without the host's lines, that is the only sight of it. */
  echoed(id: string, content: unknown): void {
    if (!this.hosted) this.sent(id, content, false);
    this.#take(id);
  }

  /** An `init` line. `announces` says that it came from a version with `command_lifecycle`. */
  begin(id: string, announces: boolean): void {
    this.#announces ||= announces;
    this.ensure(id).begun = true;
  }

  /** Opens a turn, unless one runs. */
  ensure(id = `turn${++this.#count}`): OpenTurn {
    if (this.#open) return this.#open;
    const [next] = this.#waiting.keys();
    if (next !== undefined && !this.#announces && this.#wakes === 0) this.#take(next);
    if (this.#open) return this.#open;
    const origin = this.hosted || this.#wakes > 0 ? "agent" : "user";
    this.read();
    return this.#start(id, origin, false);
  }

  /** Notes the model that answers in the running turn. */
  model(model: string): void {
    const turn = this.#open;
    if (!turn || turn.model === model) return;
    turn.model = model;
    this.#report({ type: "turn", turn: turn.id, model });
  }

  /** Notes how the last message went. A later one that succeeds clears a failure. */
  outcome(failure: Failure | undefined): void {
    if (this.#open) this.#open.failure = failure;
  }

  /** A background task ended, and the agent will be told. */
  wake(): void {
    this.#wakes++;
    if (!this.#open) this.expect();
  }

  /** The agent is about to do something by itself. */
  expect(): void {
    this.#report({ type: "due", withinMs: WAKE_MS });
  }

  /** The work that was due has begun, in a subagent. */
  subagentWoke(): void {
    if (this.#wakes === 0) this.#report({ type: "due", withinMs: 0 });
  }

  /** The agent read one notification. */
  read(): void {
    this.#wakes = Math.max(0, this.#wakes - 1);
  }

  /** Claude Code says that it has nothing left to do. */
  idle(): void {
    this.#report({ type: "due", withinMs: this.#wakes > 0 ? LAST_WAKE_MS : 0 });
    this.#wakes = 0;
  }

  end(result: Result, usage: Usage | undefined): void {
    for (const id of result.user_message_uuids ?? []) this.#take(id);
    const turn = this.#open ?? (this.#waiting.size > 0 && !this.#announces ? this.ensure() : undefined);
    if (!turn) return;
    this.#open = undefined;
    const interrupted = result.terminal_reason?.startsWith("aborted") === true;
    const failed = !interrupted && (result.is_error ?? result.subtype?.startsWith("error") ?? false);
    const error = failed ? (turn.failure ?? failureOfResult(result)) : undefined;
    if (this.#wakes > 0) this.expect();
    if (turn.aside) {
      if (usage && this.#last) {
        this.#last.usage = combine(this.#last.usage, usage);
        this.#report({ type: "turn", turn: this.#last.id, usage: this.#last.usage });
      }
      const aborted = interrupted ? { code: "aborted", message: "The compaction was interrupted." } : undefined;
      this.#report({ type: "reply", id: turn.id, error: turn.failure ?? error ?? aborted });
      return;
    }
    this.#last = { id: turn.id, usage };
    const reason = result.terminal_reason === "completed" ? undefined : result.terminal_reason;
    this.#report({
      type: "turn.end",
      id: turn.id,
      status: interrupted ? "interrupted" : failed ? "failed" : "completed",
      error,
      stopReason: reason ?? result.stop_reason ?? undefined,
      usage,
    });
  }

  #take(id: string): void {
    const aside = this.#waiting.get(id);
    if (aside === undefined) return;
    this.#waiting.delete(id);
    this.lastPrompt = id;
    const turn = this.#open ?? this.#start(id, "user", aside);
    if (aside) return;
    this.#report({ type: "prompt.taken", id });
    // The merged message goes by the id of its last prompt.
    if (!turn.begun) this.#report({ type: "turn", turn: turn.id, checkpoint: id });
  }

  #start(id: string, origin: "user" | "agent", aside: boolean): OpenTurn {
    this.#open = { id, begun: false, aside };
    if (!aside) this.#report({ type: "turn.start", id, origin });
    return this.#open;
  }
}
