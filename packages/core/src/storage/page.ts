import type { Snapshot, UnsentPrompt } from "../model/session.ts";
import { ROOT_THREAD, type Thread, type Turn, withText } from "../model/thread.ts";
import type { Head } from "./head.ts";
import { abridge, byPosition, END, keyOf, type Part, type Placed } from "./parts.ts";
import type { Page } from "./store.ts";
import type { View } from "./view.ts";

export async function readSnapshot(view: View): Promise<Snapshot> {
  const parts: Placed[] = [];
  for await (const found of view.backward({ bodies: true })) parts.push(...found);
  return assemble(view.head, parts.reverse());
}

/** With a `limit` of 0, only what every page has. */
export async function readPage(view: View, limit: number, before = END): Promise<Page> {
  const { range, earlier } = limit > 0 ? await readRange(view, limit, before) : { range: [], earlier: undefined };
  const found = [...range, ...(await view.parts({ live: true, bodies: false }))];
  // An item that comes between turns joins the last one, so a state that goes on from here must have that.
  const { lastTurnId } = view.head;
  const parts = await withContext(view, found, lastTurnId === undefined ? [] : [keyOf("turn", lastTurnId)]);

  const abridged: Page["abridged"] = [];
  const positions: Page["positions"] = { threads: [[ROOT_THREAD, ""]], turns: [], items: [] };
  for (const placed of parts) {
    const { part, position } = placed;
    if (part.kind === "thread") positions.threads.push([part.id, position]);
    if (part.kind === "turn") positions.turns.push([part.turn.id, position]);
    if (part.kind !== "item") continue;
    positions.items.push([part.item.id, position]);
    const short = abridge(part).part;
    if (short.bytes !== undefined) abridged.push({ itemId: part.item.id, bytes: short.bytes });
    placed.part = short;
  }
  return { snapshot: assemble(view.head, parts), abridged, positions, ...(earlier !== undefined && { earlier }) };
}

async function readRange(view: View, limit: number, before: string): Promise<{ range: Placed[]; earlier?: string }> {
  const range: Placed[] = [];
  let items = 0;
  for await (const found of view.backward({ before, rows: Math.ceil(limit * 1.5) + 8 })) {
    for (const placed of found) {
      const { kind } = placed.part;
      if (kind === "item" && items++ === limit) return { range, earlier: range.at(-1)?.position };
      if (kind === "item" || kind === "turn") range.push(placed);
    }
  }
  return { range };
}

/** The keys of the parts without which this one has no place in a snapshot. */
function contextOf(part: Part): string[] {
  switch (part.kind) {
    case "item":
      return [
        keyOf("turn", part.turnId),
        ...(part.item.kind === "subagent" ? [keyOf("thread", part.item.threadId)] : []),
      ];
    case "turn":
      return part.threadId === ROOT_THREAD ? [] : [keyOf("thread", part.threadId)];
    case "thread":
      return [keyOf("item", part.parentItemId)];
    case "request":
      return [keyOf("thread", part.request.threadId), keyOf("item", part.request.itemId)];
    default:
      return [];
  }
}

async function withContext(view: View, found: Placed[], also: string[]): Promise<Placed[]> {
  const all = new Map<string, Placed>();
  for (let added = found, wanted = also; added.length + wanted.length > 0; wanted = []) {
    for (const placed of added) all.set(placed.key, placed);
    const keys = new Set([...wanted, ...added.flatMap(({ part }) => contextOf(part))]);
    added = await view.parts({ keys: [...keys].filter((key) => !all.has(key)), bodies: false });
  }
  return [...all.values()].sort(byPosition);
}

/** A part always sorts above the one that holds it. */
export function assemble(head: Head, sorted: Placed[]): Snapshot {
  const { status, seq, idle, error, agent, cwd } = head.summary;
  const root: Thread = { id: ROOT_THREAD, turns: [] };
  const snapshot: Snapshot = {
    status,
    seq,
    idle,
    ...(error && { error }),
    info: { agent, cwd, capabilities: [], configOptions: [], slashCommands: [] },
    threads: [root],
    requests: [],
    queue: [],
    diagnostics: [],
  };
  const threads = new Map([[ROOT_THREAD, root]]);
  const turns = new Map<string, Turn>();
  const unsent: UnsentPrompt[] = [];
  for (const { part } of sorted) {
    if (part.kind === "item") turns.get(part.turnId)?.items.push(part.item);
    else if (part.kind === "turn") {
      const turn = withText({ ...part.turn, items: [] });
      turns.set(turn.id, turn);
      threads.get(part.threadId)?.turns.push(turn);
    } else if (part.kind === "thread") {
      const thread = { id: part.id, parentItemId: part.parentItemId, turns: [] };
      threads.set(thread.id, thread);
      snapshot.threads.push(thread);
    } else if (part.kind === "info") snapshot.info = part.info;
    else if (part.kind === "request") snapshot.requests.push(part.request);
    else if (part.kind === "diagnostic") snapshot.diagnostics.push(part.diagnostic);
    else if (part.kind === "prompt" && part.queued) {
      const { queued, error } = part;
      if (error) unsent.push({ id: queued.id, parts: queued.parts, error });
      else snapshot.queue.push(queued);
    }
  }
  if (unsent.length > 0) snapshot.unsent = unsent;
  return snapshot;
}
