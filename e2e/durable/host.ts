/** The app that the tests kill. It writes down each event that its subscriber sees, before it does anything else. */
import { openSync, writeSync } from "node:fs";
import type { Adapter, SessionEvent } from "@turnwise/core";
import type { Fact } from "@turnwise/core/adapter";
import { openSession, type SessionOptions } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";
import type { PostgresStoreOptions } from "@turnwise/store-postgres";

export interface Job {
  store: PostgresStoreOptions | { path: string };
  id: string;
  /** The file for the events. The default is stdout. */
  seen?: string;
  /** After how many events it says "busy". The default is 1. */
  busyAfter?: number;
  /** A real agent, and the prompts for it. The default is one in this process that never stops talking. */
  agent?: { name: "claude" | "codex" | "omp"; command: string; options: SessionOptions; prompts: string[] };
}

function* talk(): Generator<Fact[], never> {
  for (let n = 0; ; n++) {
    const [prompt, reply, call, sub] = ["p", "r", "c", "s"].map((kind) => kind + n) as [string, string, string, string];
    yield [
      { type: "prompt.sent", id: `${process.pid}-${Date.now()}-${prompt}`, text: "Go on \0\ud800" },
      { type: "turn.start", origin: "agent" },
      { type: "item", id: sub, kind: "subagent", description: "Build" },
      { type: "item", id: call, kind: "command", command: "make", thread: sub },
      {
        type: "request",
        id: call,
        item: call,
        kind: "approval",
        title: "make",
        options: [{ id: "y", kind: "allow", label: "Yes" }],
      },
    ];
    for (let piece = 0; piece < 6; piece++) {
      yield [
        { type: "text", id: reply, kind: "assistant", delta: `word ${piece} ` },
        { type: "output", id: call, mode: "append", text: "line\n".repeat(piece * 200 + 1) },
      ];
    }
    yield [
      { type: "request.end", id: call, outcome: "allowed" },
      { type: "item.end", id: call, status: "completed" },
      { type: "item.end", id: sub, status: "completed" },
      { type: "turn.end", status: "completed" },
    ];
  }
}

const talker: Adapter = {
  contract: 1,
  name: "talker",
  protocol: "talker",
  capabilities: ["resume"],
  async connect({ receive }) {
    const say = (facts: Fact[]): void => receive({ ch: "out", line: JSON.stringify(facts) });
    const script = talk();
    let timer: NodeJS.Timeout | undefined;
    return {
      write() {
        say([{ type: "info", resumeToken: "token" }, { type: "ready" }]);
        timer = setInterval(() => say(script.next().value), 2);
      },
      close: async () => clearInterval(timer),
    };
  },
  createDecoder: ({ report, write }) => ({
    encode: ({ type }) => write(type),
    decode(frame) {
      if (frame.ch === "out") for (const fact of JSON.parse(frame.line)) report(fact);
    },
  }),
};

// This program is started hundreds of times, so it loads only what its job needs.
const ADAPTERS = {
  claude: async () => (await import("@turnwise/adapter-claude")).claude,
  codex: async () => (await import("@turnwise/adapter-codex")).codex,
  omp: async () => (await import("@turnwise/adapter-omp")).omp,
};

async function openerOf(where: Job["store"]): Promise<() => Promise<Store>> {
  if ("url" in where) return (await import("@turnwise/store-postgres")).openPostgresStore.bind(undefined, where);
  return (await import("@turnwise/store-sqlite")).openSqliteStore.bind(undefined, where);
}

async function main({ store: where, id, seen, busyAfter = 1, agent }: Job): Promise<void> {
  const file = seen === undefined ? undefined : openSync(seen, "a");
  const open = await openerOf(where);
  process.send?.("loaded");
  const store = await open();
  let count = 0;
  const onEvent = (event: SessionEvent): void => {
    if (file === undefined) console.log(JSON.stringify(event));
    else writeSync(file, `${JSON.stringify(event)}\n`);
    if (++count === busyAfter) process.send?.("busy");
    if (event.type === "session.closed") process.disconnect?.();
  };
  const adapter = agent ? (await ADAPTERS[agent.name]())({ command: agent.command }) : talker;
  const naming = (await store.get(id)) ? { reopen: id } : { id };
  const onApproval = agent && ((): "allow" => "allow");
  const session = await openSession(adapter, { ...agent?.options, ...naming, store, onEvent, onApproval });
  process.send?.({ pid: session.pid });
  for (const prompt of agent?.prompts ?? []) await session.prompt(prompt);
}

main(JSON.parse(process.argv[2] ?? "")).catch((error) => {
  console.error(`${error.code}: ${error.message}`);
  process.exit(1);
});
