/** The fake agent's side of the connection: its conversation, its turns and what it waits for. */
import { randomUUID } from "node:crypto";
import { EventEmitter, once, setMaxListeners } from "node:events";
import { TurnwiseError } from "@turnwise/core";
import { type ConnectContext, type Connection, promptContent } from "@turnwise/core/adapter";
import type { FakeTurn } from "./api.ts";
import { type AgentLine, type AnswerLine, type HostLine, MODELS, MODES } from "./wire.ts";
import { createWork, messageOf, type Surroundings, untilAborted } from "./work.ts";

type PromptLine = Extract<HostLine, { parts: unknown }>;

/** A turn as the agent remembers it. */
interface Memory {
  id: string | undefined;
  prompts: string[];
}

/** What a real agent keeps on disk, by resume token. */
const conversations = new Map<string, Memory[]>();

/** A stored session brings its own history, so it can be reopened in another process. */
function recall({ previous, options: { resume } }: ConnectContext): Memory[] | undefined {
  if (resume === undefined) return [];
  const stored = previous?.turns.map(({ checkpoint, items }) => ({
    id: checkpoint,
    prompts: items.flatMap((item) => (item.kind === "user" ? [item.text] : [])),
  }));
  return stored ?? structuredClone(conversations.get(resume));
}

export class FakeProcess implements Connection, Surroundings {
  readonly #closing = new AbortController();
  /** As a real agent's pipes do, this keeps Node running. */
  readonly #alive = setInterval(() => {}, 2 ** 30);
  readonly #answers = new Map<string, (answer: AnswerLine) => void>();
  readonly #stoppable = new Map<string, AbortController>();
  readonly #settings: { model: string; mode: string };
  #memory: Memory[] = [];
  #turn: { controller: AbortController; memory: Memory; steers: EventEmitter } | undefined;
  #ids = 0;

  constructor(
    readonly context: ConnectContext,
    private readonly script: (turn: FakeTurn) => unknown,
    private readonly loggedIn: boolean,
  ) {
    this.#settings = { model: context.options.model ?? MODELS[0] ?? "", mode: context.options.mode ?? MODES[0] ?? "" };
    setMaxListeners(0, this.#closing.signal);
  }

  get asksForApproval(): boolean {
    return this.#settings.mode !== "auto";
  }

  write(line: string): void {
    queueMicrotask(() => this.#take(JSON.parse(line)));
  }

  async close(): Promise<void> {
    clearInterval(this.#alive);
    this.#closing.abort();
  }

  newId(): string {
    return `fake-${++this.#ids}`;
  }

  send(line: AgentLine): void {
    if (line.type === "done") this.#stoppable.delete(line.id);
    if (!this.#closing.signal.aborted) this.context.receive({ ch: "out", line: JSON.stringify(line) });
  }

  ask(line: AgentLine & { id: string }): Promise<AnswerLine> {
    return new Promise((resolve) => {
      this.#answers.set(line.id, resolve);
      this.send(line);
    });
  }

  stoppable(id: string, parent = this.#closing.signal): AbortSignal {
    const controller = new AbortController();
    this.#stoppable.set(id, controller);
    return AbortSignal.any([controller.signal, parent]);
  }

  #take(line: HostLine): void {
    if (line.type === "start") this.#start();
    else if (line.type === "interrupt") this.#turn?.controller.abort();
    else if ("parts" in line) void this.#prompt(line);
    else if (line.type === "answer") {
      this.#answers.get(line.id)?.(line);
      this.#answers.delete(line.id);
    } else {
      const message = this.#obey(line);
      this.send({ type: "reply", id: line.id, error: message ? { code: "invalid_argument", message } : undefined });
    }
  }

  #start(): void {
    const { resume, fork } = this.context.options;
    const memory = recall(this.context);
    const fault = this.#setOption("mode", this.#settings.mode);
    if (!memory || fault) {
      const message = fault ?? `The fake agent has no conversation ${resume}.`;
      this.send({ type: "fatal", error: { code: fault ? "invalid_argument" : "resume_failed", message } });
      return;
    }
    const conversation = (!fork && resume) || randomUUID();
    this.#memory = memory;
    if (!this.context.probing) conversations.set(conversation, memory);
    this.send({ type: "ready", conversation, loggedIn: this.loggedIn });
  }

  /** Carries out a command that wants a reply, and gives what was wrong with it, if anything. */
  #obey(line: HostLine): string | undefined {
    if (line.type === "setOption") return this.#setOption(line.option, line.value);
    if (line.type === "compact") this.send({ type: "compacted", id: this.newId() });
    else if (line.type === "stop") this.#stoppable.get(line.item)?.abort();
    else if (line.type === "rewind") {
      const first = this.#memory.findIndex(({ id }) => id === line.turn);
      if (first < 0) return "The fake agent doesn't remember that turn.";
      this.#memory.splice(first);
      this.send({ type: "rewound", turn: line.turn });
    }
    return undefined;
  }

  #setOption(option: string, value: string | boolean): string | undefined {
    if (typeof value !== "string" || !(option === "model" || (option === "mode" && MODES.includes(value)))) {
      return `The fake agent has no ${option} ${JSON.stringify(value)}. Its modes are ${MODES.join(" and ")}.`;
    }
    this.#settings[option] = value;
    this.send({ type: "settings", ...this.#settings });
    return undefined;
  }

  async #prompt(line: PromptLine): Promise<void> {
    const { text } = promptContent(line.parts);
    if (this.#turn) {
      this.#turn.memory.prompts.push(text);
      this.send({ type: "took", prompt: line.id });
      this.#turn.steers.emit("steer");
      return;
    }
    const id = randomUUID();
    const turn = { controller: new AbortController(), memory: { id, prompts: [text] }, steers: new EventEmitter() };
    const signal = AbortSignal.any([turn.controller.signal, this.#closing.signal]);
    const view = this.#viewOf(line, turn, signal);
    this.#turn = turn;
    this.#memory.push(turn.memory);
    this.send({ type: "begin", turn: id, model: this.#settings.model });
    this.send({ type: "took", prompt: line.id });

    const error = await untilAborted(signal, this.#play(view)).then(
      () => undefined,
      (thrown) => ({ code: thrown instanceof TurnwiseError ? thrown.code : "agent_error", message: messageOf(thrown) }),
    );
    const interrupted = signal.aborted;
    this.#turn = undefined;
    turn.controller.abort();
    if (interrupted) this.send({ type: "end", turn: id, status: "interrupted" });
    else this.send({ type: "end", turn: id, status: error ? "failed" : "completed", error });
  }

  async #play(turn: FakeTurn): Promise<void> {
    if (!this.loggedIn) throw new TurnwiseError("auth_required", "The fake agent is not logged in.");
    await this.script(turn);
  }

  #viewOf(
    line: PromptLine,
    { memory, steers }: { memory: Memory; steers: EventEmitter },
    signal: AbortSignal,
  ): FakeTurn {
    const { text: prompt, attachments: images = [] } = promptContent(line.parts);
    const work = createWork(this, signal);
    let heard = 0;
    return {
      ...work,
      prompt,
      images,
      history: this.#memory.flatMap(({ prompts }) => prompts),
      schema: line.schema,
      context: line.context,
      options: { ...this.context.options, ...this.#settings },
      answer: (value) => work.say(JSON.stringify(value)),
      async nextSteer() {
        const index = ++heard;
        while (memory.prompts.length <= index) await once(steers, "steer", { signal });
        return memory.prompts[index] ?? "";
      },
      crash: () => {
        this.context.receive({ ch: "exit", code: 1, signal: null });
        void this.close();
      },
    };
  }
}
