/**
 * One run of the fake agent. It reads commands and writes facts, each after a random delay, and saves its context late.
 * It keeps the adapter contract and guards no race of its own, so what the engine lets cross does damage.
 */
import type { Command, CommandOf, ConnectContext, Fact } from "@turnwise/core/adapter";
import { type Gate, gate, type Reply, type ToolCall } from "@turnwise/testkit";
import type { Random } from "../fuzz/random.ts";
import { tagsOfTurns } from "./account.ts";
import { type Heard, type Responder, tagsIn } from "./responder.ts";

export type Input = Command | { type: "recall"; id: string } | { type: "close" };

/** What all runs of the fake agent share. */
export interface FakeMachine {
  random: Random;
  responder: Responder;
  /** By resume token, the prompts that the agent has saved. The first `summarized` of them are in a summary. */
  disk: Map<string, Saved>;
  /** What a waiting command waits at. */
  commandGate: Gate;
  /** Makes the agent wrong, to show that the checks notice. */
  fault?: "ignores rewinds" | "hides lost prompts";
}

interface Saved {
  prompts: string[];
  summarized: number;
}

type Prompt = CommandOf<"prompt" | "steer">;

/** Runs jobs in order, each after a few turns of the event loop or none. */
class Pipe {
  #last = Promise.resolve();
  constructor(private readonly delay: () => Promise<void>) {}

  push(job: () => void): void {
    this.#last = this.#last.then(this.delay).then(job);
  }
}

export class FakeProcess {
  alive = true;
  readonly #input = new Pipe(() => this.#delay());
  readonly #output = new Pipe(() => this.#delay());
  readonly #token: string;
  readonly #memory: Saved;
  /** By item or request id, what ends the wait for it. */
  readonly #waits = new Map<string, (how: string) => void>();
  #held: Prompt[] = [];
  #model: string;
  #turn: { id: string; interrupted: Gate; over: boolean } | undefined;
  #ids = 0;

  constructor(
    private readonly machine: FakeMachine,
    private readonly context: ConnectContext,
    private readonly name: string,
  ) {
    const { resume, fork, model = "first" } = context.options;
    this.#model = model;
    this.#token = resume === undefined || fork ? name : resume;
    this.#memory = structuredClone(machine.disk.get(resume ?? "")) ?? { prompts: [], summarized: 0 };
    this.#save();
  }

  write(input: Input): void {
    this.#input.push(() => this.alive && void this.#handle(input));
  }

  /** Some of what the agent wrote may still arrive, and the rest is lost. */
  kill(): void {
    this.alive = false;
    this.#output.push(() => this.context.receive({ ch: "exit", code: null, signal: "SIGKILL" }));
  }

  async #delay(): Promise<void> {
    const turns = this.machine.random.pick([0, 0, 0, 0, 1, 1, 2, 8]);
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
  }

  #emit(...facts: Fact[]): void {
    if (!this.alive) return;
    this.#output.push(() => {
      if (this.alive) this.context.receive({ ch: "out", line: JSON.stringify(facts) });
    });
  }

  #save(): void {
    if (this.alive) this.machine.disk.set(this.#token, structuredClone(this.#memory));
  }

  #newId(): string {
    return `${this.name}-${++this.#ids}`;
  }

  async #handle(input: Input): Promise<void> {
    switch (input.type) {
      case "start":
        return this.#emit(this.#info(), ...this.#differences(), { type: "ready" });
      case "prompt":
      case "steer":
        this.#held.push(input);
        await this.#delay();
        return this.#runTurns();
      case "recall":
        return this.#refuse(this.#held.filter(({ id }) => id === input.id));
      case "interrupt":
        return this.#turn?.interrupted.open();
      case "close":
        this.#refuse(this.#held);
        this.#turn?.interrupted.open();
        if (this.#turn) this.#turn.over = true;
        this.#save();
        return this.#emit({ type: "closed" });
      case "answer":
        return this.#waits.get(input.request)?.(input.option.kind);
      case "stop":
        this.#waits.get(input.item)?.("interrupted");
        return this.#emit({ type: "reply", id: input.id });
      case "setOption":
        await this.#delay();
        this.#model = String(input.value);
        return this.#emit(this.#info(), { type: "reply", id: input.id });
      case "compact": {
        const prompts = [...this.#memory.prompts];
        await this.#replaceMemory({ prompts, summarized: prompts.length });
        return this.#emit({ type: "reply", id: input.id });
      }
      case "rewind": {
        const gone = this.machine.fault === "ignores rewinds" ? [] : tagsOfTurns(input.turns);
        const prompts = this.#memory.prompts.filter((tag) => !gone.includes(tag));
        await this.#replaceMemory({ prompts, summarized: Math.min(this.#memory.summarized, prompts.length) });
        return this.#emit({ type: "rewind", count: input.turns.length }, { type: "reply", id: input.id });
      }
    }
  }

  /** A prompt that is taken meanwhile is lost. */
  async #replaceMemory(memory: Saved): Promise<void> {
    await this.#delay();
    await this.#delay();
    Object.assign(this.#memory, memory);
    this.#save();
  }

  #info(): Fact {
    return {
      type: "info",
      resumeToken: this.#token,
      configOptions: [{ id: "model", label: "Model", value: this.#model }],
    };
  }

  /** Where the saved context differs from what the session shows. */
  #differences(): Fact[] {
    const { turns = [], unsent = [] } = this.context.previous ?? {};
    const { prompts } = this.#memory;
    const lost =
      this.machine.fault === "hides lost prompts" ? [] : tagsOfTurns(turns).filter((tag) => !prompts.includes(tag));
    const found = prompts.filter((tag) => unsent.some(({ id }) => id === tag));
    return [
      ...lost.reverse().map((id): Fact => ({ type: "prompt.lost", id })),
      ...found.map((id): Fact => ({ type: "prompt.found", id })),
    ];
  }

  #refuse(prompts: Prompt[]): void {
    this.#held = this.#held.filter((prompt) => !prompts.includes(prompt));
    const error = { code: "aborted", message: "The agent gave the prompt back." };
    for (const { id } of prompts) this.#emit({ type: "prompt.refused", id, error });
  }

  async #runTurns(): Promise<void> {
    if (this.#turn || this.#held.length === 0) return;
    const turn = { id: this.#newId(), interrupted: gate(), over: false };
    const interrupted = turn.interrupted.pass().then(() => {
      turn.over = true;
    });
    this.#turn = turn;
    this.#emit({ type: "turn.start", id: turn.id, origin: "user" });
    const wait = async <Value>(promise: Promise<Value> | undefined): Promise<unknown> =>
      Promise.race([promise, interrupted]);
    for (let more = true; more && !turn.over; ) {
      for (const { id, parts } of this.#held.splice(0)) {
        this.#memory.prompts.push(...tagsIn(JSON.stringify(parts)));
        if (this.machine.random.below(2)) this.#save();
        this.#emit({ type: "prompt.taken", id });
      }
      await this.#delay();
      if (turn.over || !this.alive) break;
      const { text, hold, calls = [] } = this.machine.responder.reply(this.#request());
      const id = this.#newId();
      if (text) this.#emit({ type: "text", id, kind: "assistant", delta: [text].flat().join("") });
      await wait(passing(hold));
      if (text && !turn.over) this.#emit({ type: "item.end", id, status: "completed" });
      for (const call of calls) await this.#call(call, wait);
      // A steer that comes late may miss its turn, and open the next.
      more = calls.length > 0 || (this.#held.length > 0 && this.machine.random.below(2) === 0);
    }
    if (turn.over && this.machine.random.below(2)) this.#refuse(this.#held);
    this.#save();
    this.#turn = undefined;
    this.#emit({ type: "turn.end", id: turn.id, status: turn.over ? "interrupted" : "completed" });
    await this.#delay();
    return this.#runTurns();
  }

  #request(): Heard {
    const { prompts, summarized } = this.#memory;
    const of = (words: string[]): Heard => ({ model: this.#model, text: words.join(" ") });
    return of([this.machine.responder.summary(of(prompts.slice(0, summarized))), ...prompts.slice(summarized)]);
  }

  #waitFor(id: string): Promise<string> {
    return new Promise((resolve) => this.#waits.set(id, resolve));
  }

  async #call({ name, input }: ToolCall, wait: (promise: Promise<unknown>) => Promise<unknown>): Promise<void> {
    const id = this.#newId();
    const released = input === "wait" ? this.machine.commandGate.pass() : this.#delay();
    const end = async (until: Promise<void> | undefined): Promise<void> => {
      const stopped = await Promise.race([until, this.#waitFor(id)]);
      this.#emit({ type: "item.end", id, status: stopped ? "interrupted" : "completed" });
    };
    if (name === "subagent") {
      this.#emit({ type: "item", id, kind: "subagent", background: true });
      return void end(passing(this.machine.responder.reply({ model: "", text: "" }).before));
    }
    const request = this.#newId();
    const options = (["allow", "deny"] as const).map((kind) => ({ id: kind, kind, label: kind }));
    this.#emit(
      { type: "item", id, kind: "command", command: String(input) },
      { type: "request", id: request, item: id, kind: "approval", title: String(input), options },
    );
    const answer = await wait(this.#waitFor(request));
    if (answer !== "allow") return this.#emit({ type: "item.end", id, status: answer ? "declined" : "interrupted" });
    if (name !== "background") return void (await wait(end(released)));
    this.#emit({ type: "item", id, kind: "command", background: true });
    void end(released);
  }
}

function passing(wait: Reply["hold"]): Promise<void> | undefined {
  return typeof wait === "object" ? wait.pass() : undefined;
}
