import type { CompiledSchema, SchemaResult } from "../contract/schema.ts";
import { opaqueSchema, parseJson } from "../model/json.ts";
import type { Engine } from "./engine.ts";
import { Transfer } from "./transfer.ts";

/** How often the agent is asked again. */
const RETRIES = 2;
const DUE_POLL_MS = 50;
const REQUEST = "End your turn with a message that is one JSON value and nothing else";

/** The JSON in a message: all of it, its last code block, or what lies between its outermost brackets. */
function jsonIn(text: string): unknown {
  const between = (open: string, close: string): string => text.slice(text.indexOf(open), text.lastIndexOf(close) + 1);
  const block = text.split("```").findLast((_, index, all) => index % 2 === 1 && index < all.length - 1);
  const brackets = [between("{", "}"), between("[", "]")].sort((a, b) => b.length - a.length);
  const candidates = [text, block?.replace(/^json/i, "") ?? "", ...brackets];
  return candidates.map(parseJson).find((value) => value !== undefined);
}

/** Checks a turn's answer before the turn ends, and asks again within that turn while it is wrong. */
export class TypedAnswer {
  /** What the schema gave, once an answer has passed. */
  result: { value: unknown } | undefined;
  #turnId = "";
  #retries = 0;
  /** Counts the checks, so that one which the agent has overtaken does nothing. */
  #round = 0;
  #retry: Transfer | undefined;
  #cancelled = false;

  constructor(
    private readonly engine: Engine,
    private readonly schema: CompiledSchema,
    private readonly deadlineMs: number,
  ) {}

  /** The parts of a prompt command that ask for the answer. */
  request(text = ""): {
    parts: { type: "text"; text: string }[];
    output?: { schema: CompiledSchema["json"]; instructions: string };
  } {
    const { json } = this.schema;
    const instructions = `${REQUEST}. It must be valid for this JSON Schema: ${JSON.stringify(json)}`;
    const native = this.engine.options.adapter.native?.includes("output");
    const texts = [text, native ? "" : instructions].filter(Boolean);
    const parts = texts.map((each) => ({ type: "text" as const, text: each }));
    return native ? { parts, output: { schema: structuredClone(json), instructions } } : { parts };
  }

  /** From the step in which the turn took the prompt. */
  attach(turnId: string): void {
    this.#turnId = turnId;
    this.engine.controls.checkBeforeEnd(() => this.engine.later(() => this.#check(++this.#round)));
  }

  /** The turn was interrupted, perhaps between two attempts. */
  cancel(): void {
    this.#cancelled = true;
    if (this.#retry) this.#retry.cancel();
    else this.engine.controls.endCheckedTurn("interrupted");
  }

  #isCurrent(round: number): boolean {
    const { controls, machine } = this.engine;
    return round === this.#round && controls.awaitsCheck && machine.turn?.id === this.#turnId && !this.#retry;
  }

  #check(round: number): void {
    const { engine } = this;
    if (!this.#isCurrent(round)) return;
    const json = jsonIn(engine.controls.lastAnswer());
    const unreadable = json === undefined || !opaqueSchema.safeParse(json).success;
    const result = unreadable ? { faults: "The last message is not JSON." } : this.schema.check(json);
    if (!(result instanceof Promise)) {
      this.#decide(round, result, json);
      return;
    }
    const cancel = engine.after(this.deadlineMs, () => this.#decide(round, { faults: "Checking it took too long." }));
    void result.then((late) => {
      cancel();
      engine.later(() => this.#decide(round, late, json));
    });
  }

  #decide(round: number, result: SchemaResult, json?: unknown): void {
    const { engine } = this;
    const { controls } = engine;
    if (!this.#isCurrent(round)) return;
    if ("value" in result) {
      this.result = result;
      // A schema may turn the answer into something that JSON can't hold. The log then keeps what the agent said.
      const storable = opaqueSchema.safeParse(result.value).success && JSON.stringify(result.value);
      controls.annotateTurn(this.#turnId, { output: storable ? JSON.parse(storable) : json });
      controls.endCheckedTurn("completed");
    } else if (this.#cancelled) controls.endCheckedTurn("interrupted");
    else if (this.#retries === RETRIES) {
      const message = `The agent gave no valid answer in ${RETRIES + 1} attempts. ${result.faults}`;
      controls.failTurn({ code: "invalid_output", message });
      controls.endCheckedTurn("failed");
    } else if (controls.due) engine.after(DUE_POLL_MS, () => this.#decide(round, result));
    else this.#askAgain(result.faults);
  }

  #askAgain(faults: string): void {
    const { engine, deadlineMs } = this;
    const { controls } = engine;
    const text = `That answer is not valid:\n${faults}\nCorrect it.`;
    this.#retries++;
    this.#retry = new Transfer(engine, undefined, [{ type: "text", text }], {
      deadlineMs,
      notice: "output_retry",
      onOutcome: (outcome) => {
        this.#retry = undefined;
        if ("turnId" in outcome) return;
        engine.later(() => {
          if (!this.#cancelled && controls.awaitsCheck) controls.failTurn(outcome.error);
          controls.endCheckedTurn("interrupted");
        });
      },
    });
    this.#retry.write({ type: "prompt", ...this.request(text) });
  }
}
