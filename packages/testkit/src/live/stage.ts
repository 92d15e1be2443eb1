import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Capability, Item, ItemOf, Session, SessionEvent, SessionInfo, Thread, Turn } from "@turnwise/core";
import type { LocalSession } from "@turnwise/core/node";
import { expect } from "vitest";
import type { Rig } from "../agents/rig.ts";
import type { AgentSetup, AgentTools } from "../agents/setup.ts";
import { checkEvents } from "../conformance/events.ts";
import { brief } from "../conformance/truth.ts";
import type { ModelRequest } from "../model/script.ts";
import type { ScriptedModel } from "../model/server.ts";
import type { AgentLimits, LiveOptions } from "./options.ts";

const PATIENCE_MS = 45_000;

/** One scenario's steps. */
export type Scenario = (stage: Stage) => Promise<void>;

export function itemsOf<Kind extends Item["kind"]>(from: Turn | Thread | undefined, kind: Kind): ItemOf<Kind>[] {
  const items = from && "turns" in from ? from.turns.flatMap((turn) => turn.items) : (from?.items ?? []);
  return items.filter((item): item is ItemOf<Kind> => item.kind === kind);
}

/** The items of every thread. */
export function allItems(session: Session): Item[] {
  return session.snapshot().threads.flatMap(({ turns }) => turns.flatMap(({ items }) => items));
}

export function textsOf(from: Turn | Thread | undefined): string[] {
  return itemsOf(from, "assistant").map(({ text }) => text.trim());
}

/** Whether these words are anywhere in a request. They must be plain ASCII, which JSON leaves as it is. */
export function mentions(request: ModelRequest, words: string): boolean {
  return JSON.stringify(request.body).includes(words);
}

/** Something that the set-up must supply, because its agent declares the capability. */
export function needed<Value>(value: Value | undefined, name: string): Value {
  if (value === undefined) throw new Error(`This scenario needs \`${name}\`. Give it, or name it in limits.skip.`);
  return value;
}

/** Waits for a condition, and gives its value. */
export async function until<Value>(what: string, find: () => Value): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const value = find();
    if (value) return value;
  }
  throw new Error(`Waited ${PATIENCE_MS / 1000} s in vain for ${what}.`);
}

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // Where nothing reaps orphans, as in many containers, one that has ended stays listed.
    return process.platform !== "linux" || !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** A process's id as this process sees it. In a sandbox, the id that it knows for itself is another. */
function outerPid(own: number, cwd: string): number {
  const isIt = (pid: string): boolean => {
    try {
      const ids = new RegExp(`^NSpid:.*\\s${own}$`, "m");
      return readlinkSync(`/proc/${pid}/cwd`) === cwd && ids.test(readFileSync(`/proc/${pid}/status`, "utf8"));
    } catch {
      return false;
    }
  };
  return Number((process.platform === "linux" ? readdirSync("/proc") : []).filter(Number).find(isIt) ?? own);
}

/** What a scenario works with. It holds every session that it opens to the machine's rules. */
export class Stage {
  readonly model: ScriptedModel;
  readonly tools: AgentTools;
  readonly limits: AgentLimits;
  readonly #opened: { session: Session; events: SessionEvent[] }[] = [];

  constructor(
    readonly rig: Rig,
    readonly setup: AgentSetup,
    readonly options: LiveOptions,
    /** The info of an earlier session of this agent, for a scenario that depends on what it declares. */
    readonly declared?: SessionInfo,
  ) {
    this.model = rig.model;
    this.tools = rig.tools;
    this.limits = options.limits ?? {};
  }

  async open(options?: Parameters<Rig["open"]>[0]): Promise<LocalSession> {
    // The rules are checked from a session's first event, so a reopened one continues its earlier list.
    const earlier = this.#opened.find(({ session }) => session.id === options?.reopen);
    const events = earlier?.events ?? [];
    const session = await this.rig.open({ ...options, onEvent: (event) => events.push(event) });
    this.#opened.push({ session, events });
    return session;
  }

  /** One turn with a plain reply. Gives the turn, and the request that the model got for it. */
  async chat(session: Session, prompt: string, reply = "Noted."): Promise<{ turn: Turn; request: ModelRequest }> {
    this.model.script(prompt, reply);
    const turn = await session.prompt(prompt);
    expect({ status: turn.status, error: turn.error }).toEqual({ status: "completed" });
    expect(textsOf(turn).at(-1)).toBe(reply);
    return { turn, request: await this.model.waitFor(({ script }) => script === prompt) };
  }

  declares(capability: Capability): boolean {
    return this.declared?.capabilities.includes(capability) ?? false;
  }

  has(file: string): boolean {
    return existsSync(join(this.rig.sandbox.cwd, file));
  }

  /** A command that runs until it is ended, or until the sandbox is gone, and a way to learn its process id. */
  async endlessCommand(): Promise<{ command: string; started(): Promise<number> }> {
    const script = 'echo $$ > pid.tmp; mv pid.tmp pid; while [ -e "$PWD/endless.sh" ]; do sleep 0.2; done\n';
    await this.rig.sandbox.write("endless.sh", script);
    const file = join(this.rig.sandbox.cwd, "pid");
    return {
      command: "sh endless.sh",
      started: async () => {
        await until("the command to start", () => existsSync(file));
        return outerPid(Number(readFileSync(file, "utf8")), this.rig.sandbox.cwd);
      },
    };
  }

  /** Closes each session, and checks what must hold of all of them. */
  async finish(): Promise<void> {
    for (const { session, events } of this.#opened) {
      await session.close();
      expect(checkEvents(events), "broken rules").toEqual([]);
      expect(session.snapshot().diagnostics, "diagnostics").toEqual([]);
    }
  }

  /** What happened, for the report of a failure. */
  describe(): string {
    const lines = this.#opened.flatMap(({ session }) => {
      const { status, error, threads, requests, diagnostics } = session.snapshot();
      const turns = threads.flatMap(({ id, turns }) =>
        turns.flatMap(({ origin, status, error, items }) => [
          `  ${id}: turn of ${origin}, ${status} ${error?.message ?? ""}`,
          ...items.map(({ id: _id, startedAt: _start, endedAt: _end, ...item }) => `    ${brief(item)}`),
        ]),
      );
      const rest = [...requests, ...diagnostics].map((each) => `  ${brief(each)}`);
      return [`session ${status} ${error?.message ?? ""}`, ...turns, ...rest];
    });
    const requests = this.model.requests.map(({ side, script, messages }) => {
      const last = messages.at(-1);
      return `model request, ${side ? "side" : `script ${brief(script)}`}, ${last?.role}: ${brief(last?.text)}`;
    });
    return [...lines, ...requests.slice(-20)].join("\n");
  }
}
