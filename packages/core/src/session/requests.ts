import type { FactOf } from "../contract/fact.ts";
import { TurnwiseError } from "../model/errors.ts";
import type { Answer, RequestOption } from "../model/request.ts";
import { chosenOption } from "./answers.ts";
import { Later } from "./async.ts";
import type { Engine } from "./engine.ts";

/** The app's answer to an approval of the runtime's own. */
export type Approval = Pick<Answer, "message" | "updatedInput"> & { allowed: boolean };

const OPTIONS: RequestOption[] = [
  { id: "allow", kind: "allow", label: "Allow" },
  { id: "deny", kind: "deny", label: "Deny" },
];

/** Takes the app's answers to whoever asked: the agent, or the runtime itself. */
export class Requests {
  /** By the id of the `request` fact. */
  readonly #own = new Map<string, Later<Approval>>();
  #asked = 0;

  /** With `recordsVerdicts`, each answer to an approval is kept on its item. */
  constructor(
    private readonly engine: Engine,
    private readonly recordsVerdicts: boolean,
  ) {}

  /** From inside a job. */
  answer(requestId: string, answer: Answer): void {
    const { controls, decoder, machine, options } = this.engine;
    const record = controls.request(requestId);
    if (!record?.request) {
      const why = "It has been settled or withdrawn, or is another session's.";
      throw new TurnwiseError("not_found", `No request "${requestId}" is pending. ${why}`);
    }
    const option = chosenOption(record.request, answer);
    const { updatedInput, message, answers, user } = answer;
    for (const { id, secret } of record.request.questions ?? []) {
      if (secret) for (const text of answers?.[id] ?? []) options.recorder?.hide(text);
    }
    record.details = { message, answers, user, recorded: this.recordsVerdicts };
    const own = this.#own.get(record.key);
    if (own) {
      const allowed = option.kind === "allow";
      own.resolve({ allowed, message, updatedInput });
      machine.apply({ type: "request.end", id: record.key, outcome: allowed ? "allowed" : "denied" });
    } else {
      const command = { id: crypto.randomUUID(), request: record.key, option, updatedInput, message, answers };
      decoder.encode({ type: "answer", ...command });
    }
  }

  /** Opens an approval of the runtime's own. Rejects when `signal` aborts, which also cancels the request. */
  async ask(
    about: Pick<FactOf<"request">, "item" | "title" | "detail" | "input" | "server">,
    signal: AbortSignal,
  ): Promise<Approval> {
    const { engine } = this;
    const id = `policy-${++this.#asked}`;
    const answer = new Later<Approval>();
    const cancel = (): void => {
      answer.reject(signal.reason);
      engine.later(() => engine.machine.apply({ type: "request.end", id, outcome: "cancelled" }));
    };
    this.#own.set(id, answer);
    try {
      await engine.run(() => {
        signal.throwIfAborted();
        signal.addEventListener("abort", cancel, { once: true });
        engine.machine.apply({ type: "request", id, kind: "approval", ...about, options: OPTIONS });
        if (engine.controls.requestId(id) === undefined)
          answer.resolve({ allowed: false, message: "Too many requests wait." });
      });
      return await answer.promise;
    } finally {
      this.#own.delete(id);
      signal.removeEventListener("abort", cancel);
    }
  }
}
