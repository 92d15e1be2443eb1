/** Sessions that no real agent is needed for: any size, and every kind of item. */
import type { Adapter } from "@turnwise/core";
import type { Command, Fact } from "@turnwise/core/adapter";
import { type LocalSession, openSession } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";

type Say = (...facts: Fact[]) => void;

/** An agent that says whatever facts it is told to, in the session that started last, and keeps what it is sent. */
export function factAgent(): { adapter: Adapter; say: Say; commands: Command[] } {
  let say: Say = () => {};
  const commands: Command[] = [];
  const adapter: Adapter = {
    contract: 1,
    name: "facts",
    protocol: "facts",
    capabilities: [],
    async connect({ receive }) {
      say = (...facts) => receive({ ch: "out", line: JSON.stringify(facts) });
      return { write: (line) => void (line === "start" && say({ type: "ready" })), close: async () => {} };
    },
    createDecoder: ({ report, write }) => ({
      encode(sent) {
        commands.push(sent);
        write(sent.type);
      },
      decode(frame) {
        if (frame.ch === "out") for (const fact of JSON.parse(frame.line)) report(fact);
      },
    }),
  };
  return { adapter, commands, say: (...facts) => say(...facts) };
}

/** A stored session of such an agent. */
export async function openFactSession(store: Store): Promise<{ session: LocalSession; say: Say }> {
  const { adapter, say } = factAgent();
  return { session: await openSession(adapter, { store }), say };
}

export function prompt(id: string, text: string): Fact[] {
  return [
    { type: "prompt.sent", id, text },
    { type: "prompt.taken", id },
  ];
}

export function command(id: string, line: string, output: string, code = 0): Fact[] {
  return [
    { type: "item", id, kind: "command", command: line },
    { type: "output", id, mode: "final", text: output },
    { type: "exit", id, code, source: "field" },
    { type: "item.end", id, status: "completed" },
  ];
}

const ITEMS_PER_TURN = 10;
const status = "completed";
const DIFF =
  "@@ -1,3 +1,3 @@\n import { retry } from './retry.ts';\n-const limit = 3;\n+const limit = 5;\n export { limit };\n";

const REPLY = `## Result

| case | retries |
| - | - |
| [slow](https://example.com) | 5 |

\`\`\`ts
const limit = retries("all", 5); // At most.
\`\`\``;

/** One of everything, for a turn that is running. */
export const EVERY_KIND: Fact[] = [
  {
    type: "info",
    slashCommands: [{ name: "review", description: "Review the change" }],
    costUsd: 0.2,
    context: { used: 9000, size: 200_000 },
  },
  { type: "item", id: "think", kind: "reasoning", text: "The limit is **too low**.", status },
  {
    type: "item",
    id: "plan",
    kind: "plan",
    steps: [
      { text: "Find the limit", status },
      { text: "Raise it", status: "running" },
      { text: "Test", status: "pending" },
    ],
    status,
  },
  { type: "item", id: "read", kind: "tool", name: "Read", input: { path: "limit.ts" }, output: "…", status },
  ...command("test", "npm test", "\u001b[32m✓ retries\u001b[0m\n\u001b[31m✗ gives up\u001b[0m", 1),
  { type: "item", id: "edit", kind: "fileChange", changes: [{ path: "limit.ts", diff: DIFF }], status },
  { type: "item", id: "child", kind: "subagent", description: "Review", background: true },
  { type: "item", id: "report", thread: "child", kind: "assistant", text: "Reading." },
  { type: "item", id: "note", kind: "notice", level: "warning", text: "The model is overloaded.", status },
  { type: "item", id: "compact", kind: "compaction", tokensBefore: 90_000, tokensAfter: 9000, status },
  { type: "item", id: "reply", kind: "assistant", text: REPLY, status },
  {
    type: "request",
    id: "approve",
    kind: "approval",
    title: "Edit limit.ts",
    detail: DIFF,
    input: {},
    options: [{ id: "yes", kind: "allow", label: "Allow" }],
  },
  {
    type: "request",
    id: "ask",
    kind: "question",
    title: "How many?",
    options: [{ id: "answer", kind: "answer", label: "Answer" }],
    questions: [
      {
        id: "q",
        text: "How many?",
        choices: [{ label: "Five", description: "As now" }],
        multiple: false,
        freeText: true,
      },
    ],
  },
];

/** A turn of ten items, one of them in a subagent's thread. */
function turn(n: number): Fact[] {
  const reply = `Reply ${n}: the **limit** is now \`5\`.\n\n- The tests pass.\n- See [the notes](https://example.com/${n}).`;
  return [
    ...prompt(`prompt-${n}`, `Prompt ${n}`),
    { type: "item", id: `think-${n}`, kind: "reasoning", text: "The limit is probably too low.", status },
    { type: "item", id: `read-${n}`, kind: "tool", name: "Read", input: { path: "limit.ts" }, output: "…", status },
    ...command(
      `fail-${n}`,
      "npm test",
      "\u001b[32m✓\u001b[0m retries\n\u001b[31m✗\u001b[0m gives up\n".repeat(1 + (n % 4)),
      1,
    ),
    { type: "item", id: `say-${n}`, kind: "assistant", text: "One test fails. ".repeat(1 + (n % 20)), status },
    { type: "item", id: `edit-${n}`, kind: "fileChange", changes: [{ path: "limit.ts", diff: DIFF }], status },
    { type: "item", id: `child-${n}`, kind: "subagent", description: `Review ${n}`, background: true },
    { type: "item", id: `report-${n}`, thread: `child-${n}`, kind: "assistant", text: `Report ${n}`, status },
    ...command(`pass-${n}`, "npm test", "\u001b[32m✓\u001b[0m 2 tests\n"),
    { type: "item", id: `reply-${n}`, kind: "assistant", text: reply, status },
    { type: "turn.end", status, usage: { inputTokens: 1200, outputTokens: 90 } },
    { type: "item", id: `child-${n}`, kind: "subagent", summary: "No objection.", status },
  ];
}

/** Stores a closed session of this many items, and gives its id. Its turns are numbered from 1. */
export async function storeLongSession(store: Store, items: number): Promise<string> {
  const { session, say } = await openFactSession(store);
  const origin = Date.now() - items * 10_000;
  let clock = 0;
  for (let n = 1; n <= items / ITEMS_PER_TURN; n++) {
    say(...turn(n).flatMap((fact): Fact[] => [{ type: "time", at: origin + 1000 * clock++ }, fact]));
  }
  await session.close();
  return session.id;
}
