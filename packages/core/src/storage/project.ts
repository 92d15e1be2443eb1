/** What each event does to a session's head and parts. It mirrors `SessionState`, and a property test holds it to that. */
import type { EventOf, SessionEvent } from "../model/event.ts";
import type { SessionInfo } from "../model/session.ts";
import { ROOT_THREAD } from "../model/thread.ts";
import type { Head } from "./head.ts";
import type { PartCache } from "./part-cache.ts";
import { defined, keyOf, type Part, type Placed, positionOf } from "./parts.ts";
import type { View } from "./view.ts";

const KEPT_DIAGNOSTICS = 100;
const PREVIEW_LENGTH = 200;

/** The keys of the stored parts that these events need, and that neither the cache has nor the events add. */
export function missingKeys(cache: PartCache, events: SessionEvent[]): string[] {
  const keys: string[] = [];
  const [items, turns, threads] = [new Set<string>(), new Set<string>(), new Set([ROOT_THREAD])];
  const need = (kind: Part["kind"], known: Set<string>, id: string): void => {
    if (known.has(id)) return;
    known.add(id);
    const key = keyOf(kind, id);
    if (!cache.has(key)) keys.push(key);
  };
  for (const event of events) {
    switch (event.type) {
      case "item.delta":
      case "item.updated":
      case "item.ended":
        need("item", items, event.itemId);
        break;
      case "item.started":
        need("turn", turns, event.turnId);
        if (event.before !== undefined) need("item", items, event.before);
        items.add(event.item.id);
        break;
      case "turn.started":
        need("thread", threads, event.threadId);
        turns.add(event.turnId);
        break;
      case "turn.updated":
      case "turn.ended":
        need("turn", turns, event.turnId);
        break;
      case "thread.added":
        threads.add(event.threadId);
        break;
    }
  }
  return keys;
}

function add(cache: PartCache, event: SessionEvent, id: string, part: Part, before?: string): void {
  cache.add({ key: keyOf(part.kind, id), position: positionOf(event.seq, before), part });
}

function addItem(head: Head, cache: PartCache, event: EventOf<"item.started">): void {
  const { turnId, item, seq } = event;
  const threadId = cache.get("turn", turnId)?.part.threadId;
  if (threadId === undefined) return;
  const next = event.before === undefined ? undefined : cache.item(event.before);
  const before = next?.part.turnId === turnId ? next.position : undefined;
  add(cache, event, item.id, { kind: "item", threadId, turnId, item, seq }, before);
  head.summary.items++;
  if (item.kind === "user" && threadId === ROOT_THREAD && item.text) {
    head.summary.preview ??= item.text.slice(0, PREVIEW_LENGTH).replace(/\p{Cs}$/u, "");
  }
}

function addTurn(head: Head, cache: PartCache, event: EventOf<"turn.started">): void {
  const { threadId, turnId, origin, at } = event;
  const isRoot = threadId === ROOT_THREAD;
  if (!isRoot && !cache.get("thread", threadId)) return;
  const turn = { id: turnId, origin, status: "running" as const, startedAt: at };
  const previous = isRoot ? head.lastTurnId : undefined;
  add(cache, event, turnId, { kind: "turn", threadId, turn, previous, imported: head.importing });
  if (!isRoot) return;
  head.lastTurnId = turnId;
  head.summary.turns++;
}

function patchInfo(head: Head, cache: PartCache, event: SessionEvent, patch: Partial<SessionInfo>): void {
  const { agent, cwd } = head.summary;
  const kept = event.type === "session.opened" && event.handOver ? undefined : cache.get("info")?.part.info;
  const known = kept ?? { agent, cwd, capabilities: [], configOptions: [], slashCommands: [] };
  const info = { ...known, ...defined(patch) };
  add(cache, event, "", { kind: "info", info });
  const { agentSessionId, title, resumeToken } = info;
  Object.assign(head.summary, {
    agent: info.agent,
    cwd: info.cwd,
    agentSessionId,
    title,
    resumable: resumeToken !== undefined,
    totals: info.totals,
    asleep: info.asleep || undefined,
    // A hand-over that names no user must not leave the session with none.
    user: info.user ?? head.summary.user,
    metadata: info.metadata ?? head.summary.metadata,
  });
  if (head.borrowedToken !== resumeToken) head.borrowedToken = undefined;
}

/** Everything but a rewind. The parts of `missingKeys` must have been loaded. */
export function project(head: Head, cache: PartCache, event: SessionEvent): void {
  const { summary } = head;
  switch (event.type) {
    case "item.delta":
    case "item.updated":
    case "item.ended": {
      const entry = cache.item(event.itemId);
      if (!entry) break;
      cache.revise(entry, event);
      if (event.type === "item.delta") break;
      // Whether a row is live is never left to lag, and late news of an ended item is too rare to be worth it.
      if (event.type === "item.ended" || event.patch.status || entry.part.item.status !== "running") cache.touch(entry);
      break;
    }
    case "item.started":
      addItem(head, cache, event);
      break;
    case "turn.started":
      addTurn(head, cache, event);
      break;
    case "turn.updated":
    case "turn.ended": {
      const entry = cache.get("turn", event.turnId);
      if (!entry) break;
      const patch = event.type === "turn.ended" ? { status: event.status, endedAt: event.at } : defined(event.patch);
      Object.assign(entry.part.turn, patch);
      cache.touch(entry);
      break;
    }
    case "thread.added":
      add(cache, event, event.threadId, { kind: "thread", id: event.threadId, parentItemId: event.parentItemId });
      break;
    case "request.opened":
    case "request.updated": {
      const { request } = event;
      const known = cache.get("request", request.id);
      const position = known?.position ?? positionOf(event.seq);
      cache.add({ key: keyOf("request", request.id), position, part: { kind: "request", request } });
      if (!known) summary.pendingRequests++;
      break;
    }
    case "request.closed":
      if (cache.get("request", event.requestId)) summary.pendingRequests--;
      cache.drop(keyOf("request", event.requestId));
      break;
    case "prompt.queued":
      add(cache, event, event.prompt.id, { kind: "prompt", seq: event.seq, queued: event.prompt });
      break;
    case "prompt.held": {
      const entry = cache.get("prompt", event.promptId);
      if (!entry?.part.queued || entry.part.error) break;
      entry.part.queued = { ...entry.part.queued, held: true };
      cache.touch(entry);
      break;
    }
    case "prompt.dequeued": {
      const entry = cache.get("prompt", event.promptId);
      if (!entry) break;
      const queued = event.unsent && event.error ? entry.part.queued : undefined;
      entry.part = { kind: "prompt", seq: entry.part.seq, queued, turnId: event.turnId, error: event.error };
      cache.touch(entry);
      break;
    }
    case "session.opened":
      summary.status = "open";
      summary.error = undefined;
      patchInfo(head, cache, event, event.info);
      break;
    case "session.updated":
      patchInfo(head, cache, event, event.patch);
      break;
    case "session.activity":
      summary.idle = event.idle;
      break;
    case "session.closed":
      summary.status = "closed";
      summary.error = event.error;
      break;
    case "diagnostic":
      add(cache, event, `${head.diagnostics++ % KEPT_DIAGNOSTICS}`, {
        kind: "diagnostic",
        diagnostic: event.diagnostic,
      });
      break;
  }
}

/** What a rewind removes. */
export interface Rewound {
  keys: string[];
  rootTurns: number;
  items: number;
  /** The root's last turn afterwards, if `rootTurns` is not 0. */
  lastTurnId?: string;
}

/** All that belongs to a turn sorts above it, so this reads only as far back as the rewind reaches. */
export async function findRewound(view: View, { threadId, turnIds }: EventOf<"turns.rewound">): Promise<Rewound> {
  const named = await view.parts({ keys: turnIds.map((id) => keyOf("turn", id)), bodies: false });
  const [from] = named
    .flatMap(({ part, position }) => (part.kind === "turn" && part.threadId === threadId ? [position] : []))
    .sort();
  const rewound: Rewound = { keys: [], rootTurns: 0, items: 0 };
  if (from === undefined) return rewound;

  // An item's content is left behind as it is read: what is rewound may be larger than memory.
  const later: { key: string; owner: string; part?: Placed["part"] }[] = [];
  scan: for await (const found of view.backward()) {
    for (const { key, position, part } of found) {
      if (position < from) break scan;
      if (part.kind === "item") later.push({ key, owner: keyOf("turn", part.turnId) });
      if (part.kind === "turn") later.push({ key, owner: keyOf("thread", part.threadId), part });
      if (part.kind === "thread") later.push({ key, owner: keyOf("item", part.parentItemId), part });
    }
  }
  const gone = new Set([keyOf("thread", threadId)]);
  for (const { key, owner, part } of later.reverse()) {
    if (!gone.has(owner)) continue;
    gone.add(key);
    rewound.keys.push(key);
    if (!part) rewound.items++;
    else if (part.kind === "turn" && part.threadId === ROOT_THREAD && rewound.rootTurns++ === 0) {
      rewound.lastTurnId = part.previous;
    }
  }
  return rewound;
}

export function rewind(head: Head, cache: PartCache, { keys, rootTurns, items, lastTurnId }: Rewound): void {
  for (const key of keys) cache.drop(key);
  head.summary.items -= items;
  head.summary.turns -= rootTurns;
  if (rootTurns === 0) return;
  head.lastTurnId = lastTurnId;
  if (lastTurnId === undefined) head.summary.preview = undefined;
}
