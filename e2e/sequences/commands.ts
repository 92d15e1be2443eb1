/** Makes the calls that steps stand for, and notes how each settles. */
import { type Request, type Session, TurnwiseError } from "@turnwise/core";
import { type Account, tagsOfTurns } from "./account.ts";
import type { Command, Step, Work } from "./plan.ts";
import type { Target } from "./target.ts";

/** What a call may reject with when it comes at a bad moment. Any other code is a fault. */
const REFUSALS = ["unsupported", "not_found", "conflict", "aborted", "session_closed", "agent_exited", "agent_error"];

export interface Call {
  action: string;
  /** What it was called on. */
  subject: string;
  /** `ok`, or the error. Absent while it is pending. */
  outcome?: string;
}

export class Commands {
  readonly calls: Call[] = [];
  readonly faults: string[] = [];
  readonly #signals = new Map<string, AbortController>();
  readonly #answered = new Set<string>();
  #prompts = 0;
  #choices = 0;

  constructor(
    private readonly target: Target,
    private readonly seed: number,
  ) {}

  get pending(): Call[] {
    return this.calls.filter(({ outcome }) => outcome === undefined);
  }

  /** A step that has nothing to pick from names something unknown, which must be refused. */
  play(session: Session, account: Account, { action, work, pick }: Step & { action: Command }): Call {
    const { state } = session;
    const among = <Value>(values: Value[]): Value | undefined => values[pick % values.length];
    const idAmong = (values: { id: string }[]): string => among(values)?.id ?? "nothing";
    const turns = state.thread()?.turns ?? [];
    switch (action) {
      case "prompt":
      case "steer":
        return this.send(session, action, work);
      case "resend": {
        const justWithdrawn = this.pending.filter((call) => call.action === "withdraw" && call.subject !== "nothing");
        const tag = justWithdrawn.at(-1)?.subject ?? among([...state.unsent.map(({ id }) => id), ...account.withdrawn]);
        return this.send(session, tag ? action : "prompt", work, tag);
      }
      case "withdraw": {
        const waiting = [...this.#signals.keys()].map((id) => ({ id }));
        const tag = idAmong([...waiting.slice(-1), ...state.queue, ...state.unsent]);
        account.recall(tag);
        return this.track(action, tag, session.withdraw(tag));
      }
      case "abort": {
        const tag = among([...this.#signals.keys()]) ?? "nothing";
        account.recall(tag);
        this.#signals.get(tag)?.abort();
        return this.track(action, tag, Promise.resolve());
      }
      case "interrupt":
        return this.track(action, "", session.interrupt());
      case "answer":
        return this.#answer(session, among(state.requests), pick < 45 ? "allow" : "deny");
      case "setOption": {
        const model = among(this.target.models) ?? "";
        const choice = ++this.#choices;
        account.model = undefined;
        const set = session.setOption("model", model).then(() => {
          if (choice === this.#choices) account.model = model;
        });
        return this.track(action, model, set);
      }
      case "stop": {
        const items = turns.flatMap((turn) => turn.items).filter(({ status }) => status === "running");
        const id = idAmong(
          items.filter((item) => item.kind === "subagent" || ("background" in item && item.background)),
        );
        return this.track(action, id, session.stop(id));
      }
      case "compact":
        return this.track(action, "", session.compact());
      case "rewind": {
        // Claude Code names no point before a turn that it began itself.
        const turn = among(turns.slice(-3).filter(({ origin, checkpoint }) => origin !== "agent" || checkpoint));
        return this.track(
          action,
          turn ? `to [${tagsOfTurns([turn])}]` : "nothing",
          session.rewind(turn?.id ?? "nothing"),
        );
      }
    }
  }

  send(session: Session, action: string, work: Work, tag = `tag-${this.seed}-${++this.#prompts}`): Call {
    const controller = new AbortController();
    this.#signals.set(tag, controller);
    this.target.responder.expect(tag, work);
    const sent = session[action === "steer" ? "steer" : "prompt"](`Do the task ${tag} now.`, {
      id: tag,
      signal: controller.signal,
    });
    const checked = sent
      .then((turn) => {
        if (turn.status === "running") this.faults.push(`${tag} resolved with a turn that still runs`);
        if (!tagsOfTurns([turn]).includes(tag)) this.faults.push(`${tag} resolved with a turn that lacks it`);
      })
      .finally(() => this.#signals.get(tag) === controller && this.#signals.delete(tag));
    return this.track(action, tag, checked);
  }

  allowAll(session: Session): void {
    for (const request of session.state.requests) {
      if (!this.#answered.has(request.id)) this.#answer(session, request, "allow");
    }
  }

  track(action: string, subject: string, promise: Promise<unknown>): Call {
    const call: Call = { action, subject };
    this.calls.push(call);
    promise.then(
      () => {
        call.outcome = "ok";
      },
      (error: unknown) => {
        call.outcome = error instanceof TurnwiseError ? `${error.code}: ${error.message}` : String(error);
        if (error instanceof TurnwiseError && REFUSALS.includes(error.code)) return;
        this.faults.push(`${action} ${subject} failed with ${call.outcome}`);
      },
    );
    return call;
  }

  #answer(session: Session, request: Request | undefined, kind: "allow" | "deny"): Call {
    const { id = "nothing", options = [] } = request ?? {};
    const optionId = (options.find((option) => option.kind === kind) ?? options[0])?.id ?? kind;
    this.#answered.add(id);
    return this.track("answer", request ? kind : id, session.answer(id, { optionId }));
  }
}
