import { claude } from "@turnwise/adapter-claude";
import type { Item, ItemOf, Session, SessionEvent, Thread, Turn } from "@turnwise/core";
import type { LocalSession, SessionOptions } from "@turnwise/core/node";
import { checkEvents, claudeCodeSetup, type Reply, type Rig, type RigOptions, startRig } from "@turnwise/testkit";
import { expect, onTestFinished, vi } from "vitest";

const setup = claudeCodeSetup(claude);
export const { tools } = setup;

/** The pinned Claude Code for one test. When that ends, each session must have kept the rules and understood all. */
export async function stage(options?: RigOptions): Promise<Pick<Rig, "model" | "sandbox" | "open">> {
  const rig = await startRig(setup, options);
  const opened: { session: Session; events: SessionEvent[] }[] = [];
  onTestFinished(async () => {
    await rig.close();
    for (const { session, events } of opened) {
      // The rules are about a whole log, and a reopened session has only its end.
      if (events[0]?.seq === 1) expect(checkEvents(events), "broken rules").toEqual([]);
      expect(session.snapshot().diagnostics, "diagnostics").toEqual([]);
    }
  });
  async function open(extra?: SessionOptions): Promise<LocalSession> {
    const events: SessionEvent[] = [];
    const session = await rig.open({ ...extra, onEvent: (event) => events.push(event) });
    opened.push({ session, events });
    return session;
  }
  return { model: rig.model, sandbox: rig.sandbox, open };
}

export const call = (name: string, input: object): Reply => ({ calls: [{ name, input }] });
export const shell = (command: string): Reply => ({ calls: [tools.shell(command)] });

/** Starts one subagent for each task, which is also its description and the name of its script. */
export function delegate(background: boolean, ...tasks: string[]): Reply {
  return { calls: tasks.map((task) => tools.subagent({ description: task, prompt: task, background })) };
}

export function itemsOf<Kind extends Item["kind"]>(from: Turn | Thread | undefined, kind: Kind): ItemOf<Kind>[] {
  const items = from && "turns" in from ? from.turns.flatMap((turn) => turn.items) : (from?.items ?? []);
  return items.filter((item): item is ItemOf<Kind> => item.kind === kind);
}

export const textsOf = (from: Turn | Thread | undefined): string[] =>
  itemsOf(from, "assistant").map(({ text }) => text);

/** A subagent at any depth, with its thread. */
export function childOf(session: Session, description: string): ItemOf<"subagent"> & Pick<Thread, "turns"> {
  const all = session.snapshot().threads.flatMap((thread) => itemsOf(thread, "subagent"));
  const item = all.find((each) => each.description === description);
  if (!item) throw new Error(`There is no subagent "${description}".`);
  return { ...item, turns: session.state.thread(item.threadId)?.turns ?? [] };
}

export const until = <Value>(find: () => Value): Promise<NonNullable<Value>> =>
  vi.waitUntil(find, { timeout: 60_000, interval: 20 }) as Promise<NonNullable<Value>>;
