import { type Item, ROOT_THREAD, type SessionEvent, SessionState, type Thread, type Turn } from "@turnwise/core";
import type { Unstamped } from "./harness.ts";

/** What databases, drivers and quoting get wrong. */
const AWKWARD = ["\0", "\ud83d", "\udc00", "😀", "\n", "\r\n", "\\", '"', "'", "%_", "{a,b}", "NULL", "\u2028", "é"];

interface Located {
  thread: Thread;
  turn: Turn;
  item: Item;
}

/**
 * An endless log that is the same for the same seed. It has every kind of event and of late news: nested subagents,
 * items put before others, ended items revised, rewinds, unsent prompts. Its texts and ids hold NULs and lone surrogates.
 */
export function* randomEvents(seed: number): Generator<SessionEvent, never> {
  let bits = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const below = (limit: number): number => {
    bits ^= bits << 13;
    bits ^= bits >>> 17;
    bits ^= bits << 5;
    return (bits >>> 0) % limit;
  };
  const pick = <Value>(values: readonly Value[]): Value | undefined => values[below(values.length || 1)];
  const text = (): string => `word${below(100)}${pick(AWKWARD)}`.repeat(below(12) === 0 ? 300 : 1);
  const state = new SessionState();
  const newId = (): string => `${state.seq}${pick(AWKWARD)}`.repeat(below(50) === 0 ? 900 : 1);
  const on = ({ thread, turn, item }: Located): { threadId: string; turnId: string; itemId: string } => ({
    threadId: thread.id,
    turnId: turn.id,
    itemId: item.id,
  });

  function* start(thread: Thread, turn: Turn): Generator<Unstamped> {
    const base = { id: newId(), status: "running" as const, startedAt: state.seq };
    const item = pick<Item>([
      { ...base, kind: "user", text: text() },
      { ...base, kind: "assistant", text: "" },
      { ...base, kind: "command", command: text(), output: "", exitCode: null, truncated: false, background: true },
      { ...base, kind: "tool", name: "read", input: { [text()]: [1, null] }, output: text() },
      { ...base, kind: "subagent", description: text(), background: true, threadId: `of ${base.id}` },
    ]) as Item;
    const before = below(3) === 0 ? pick(turn.items)?.id : undefined;
    yield { type: "item.started", ...on({ thread, turn, item }), item, ...(before !== undefined && { before }) };
    if (item.kind !== "subagent") return;
    yield { type: "thread.added", threadId: item.threadId, parentItemId: item.id };
    yield { type: "turn.started", threadId: item.threadId, turnId: newId(), origin: "parent" };
  }

  function* change(found: Located): Generator<Unstamped> {
    const { item } = found;
    const roll = below(8);
    if (item.kind === "assistant" && roll < 5) yield { type: "item.delta", ...on(found), field: "text", text: text() };
    else if (item.kind === "command" && roll < 5) {
      const field = roll === 0 ? "stderr" : "output";
      const drop = below(4) === 0 ? below((item[field]?.length ?? 0) + 1) : 0;
      yield { type: "item.delta", ...on(found), field, text: text(), ...(drop > 0 && { drop }) };
    } else if (roll === 5 || item.status !== "running") {
      const patch = item.kind === "command" ? { output: text(), exitCode: below(2) } : { error: text() };
      yield { type: "item.updated", ...on(found), patch };
    } else if (item.kind !== "subagent") yield { type: "item.ended", ...on(found), status: "completed" };
    else {
      const child = state.thread(item.threadId)?.turns.at(-1) as Turn;
      if (child.items.some(({ status }) => status === "running")) return;
      yield { type: "turn.ended", threadId: item.threadId, turnId: child.id, status: "completed" };
      yield { type: "item.ended", ...on(found), status: "completed" };
    }
  }

  function promptEvent(queued: { id: string } | undefined, unsent: { id: string } | undefined): Unstamped {
    const [roll, error] = [below(8), { code: "session_closed", message: text() }];
    if (queued && roll === 0) return { type: "prompt.held", promptId: queued.id };
    if (queued && roll < 4) return { type: "prompt.dequeued", promptId: queued.id, error, unsent: roll > 1 };
    if (unsent && roll === 4) return { type: "prompt.dequeued", promptId: unsent.id, error };
    const id = unsent && roll === 5 ? unsent.id : newId();
    return { type: "prompt.queued", prompt: { id, parts: [{ type: "text", text: text() }] } };
  }

  function* step(): Generator<Unstamped> {
    const { threads, requests, queue, unsent = [] } = state.snapshot();
    const root = threads[0] as Thread;
    const last = root.turns.at(-1);
    const recent = threads
      .slice(-6)
      .concat(root)
      .flatMap((thread) =>
        thread.turns.slice(-3).flatMap((turn) => turn.items.map((item) => ({ thread, turn, item }))),
      );
    const running = pick(recent.filter(({ item }) => item.status === "running"));
    const any = pick(recent);
    const [request, prompt, roll] = [pick(requests), pick(queue), below(100)];
    const inRoot = { threadId: ROOT_THREAD, turnId: last?.id ?? "" };
    if (!last || (roll < 15 && last.status !== "running")) {
      const turnId = newId();
      yield { type: "turn.started", threadId: ROOT_THREAD, turnId, origin: "user" };
      if (prompt) yield { type: "prompt.dequeued", promptId: prompt.id, turnId };
    } else if (roll < 4) yield { type: "turn.ended", ...inRoot, status: "completed" };
    else if (roll < 22) {
      const thread = below(2) === 0 ? root : (pick(threads.slice(-3)) as Thread);
      yield* start(thread, thread.turns.at(-1) as Turn);
    } else if (roll < 76 && running) yield* change(running);
    else if (roll < 83 && any) yield* change(any);
    else if (roll === 83 && any?.item.kind === "subagent" && any.item.status !== "running") {
      yield { type: "item.updated", ...on(any), patch: { status: "running" } };
      yield { type: "turn.started", threadId: any.item.threadId, turnId: newId(), origin: "parent" };
    } else if (roll === 84 && below(3) === 0) {
      yield {
        type: "turns.rewound",
        threadId: ROOT_THREAD,
        turnIds: root.turns.slice(-1 - below(2)).map(({ id }) => id),
      };
    } else if (roll < 87) {
      const { id: turnId } = pick(root.turns) as Turn;
      yield { type: "turn.updated", ...inRoot, turnId, patch: { usage: { inputTokens: below(99), outputTokens: 1 } } };
    } else if (roll < 89) {
      const options = [{ id: "yes", kind: "allow" as const, label: "Yes" }];
      const asked = { id: newId(), threadId: ROOT_THREAD, kind: "approval" as const, title: text(), options };
      if (request) yield { type: "request.updated", request: { ...request, title: text() } };
      yield { type: "request.opened", request: asked };
    } else if (roll < 91 && request) yield { type: "request.closed", requestId: request.id, outcome: "allowed" };
    else if (roll < 93 || roll > 96) yield promptEvent(prompt, pick(unsent));
    else if (roll < 95) yield { type: "session.updated", patch: { title: text(), resumeToken: newId() } };
    else yield { type: "diagnostic", diagnostic: { code: "unknown_message", message: text() } };
  }

  const info = { agent: "test", cwd: "/project", capabilities: [], configOptions: [], slashCommands: [] };
  const opening: Unstamped[] = [
    { type: "session.opened", info },
    { type: "session.activity", idle: false },
  ];
  for (let events: Iterable<Unstamped> = opening; ; events = step()) {
    for (const unstamped of events) {
      const event = { ...unstamped, seq: state.seq + 1, at: 1_800_000_000_000 + state.seq };
      state.apply(event);
      yield event;
    }
  }
}
