// Writes docs/capabilities.md from the adapters and their recordings: tsx scripts/capabilities.ts
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { acp, type PresetName, presets } from "@turnwise/adapter-acp";
import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { omp, pi } from "@turnwise/adapter-omp";
import {
  type Adapter,
  CALL_KINDS,
  CAPABILITIES,
  type Capability,
  createPlayer,
  type Recording,
  type SessionEvent,
} from "@turnwise/core";
import { loadRecordings, PINNED_AGENTS, type PinnedAgentName } from "@turnwise/testkit";

/** What one agent can do. */
export interface Column {
  name: string;
  pinned: PinnedAgentName;
  adapter: Adapter;
  /** What a session declares when it opens. */
  declared: Capability[];
  /** What the table says in place of a plain yes or no. */
  marks: Partial<Record<Capability, string>>;
}

const ROOT = join(import.meta.dirname, "..");
/** The page that this writes. */
export const PAGE: string = join(ROOT, "docs/capabilities.md");

const MEANINGS: Record<Capability, string> = {
  model: "The `model` option picks the model.",
  mode: "The `mode` option picks one of the agent's own modes.",
  instructions: "The `instructions` option adds to the system prompt.",
  mcpServers: "The `mcpServers` option gives the session MCP servers.",
  resume: "The `resume` option continues an earlier session.",
  fork: "With `fork`, `resume` continues in a copy.",
  settings: "`settings: \"none\"` leaves out the user's and the repository's settings for the agent.",
  reasoning: "The `reasoning` option has the agent show reasoning that it would hide.",
  literalPrompts: "With `literalPrompts`, `@path` in a prompt reads no file and `/name` runs no command.",
  tools: "The `tools` option gives the agent tools that run in the app's process.",
  images: "A prompt can hold images.",
  steer: "`steer()` adds a message to the running turn.",
  interrupt: "`interrupt()` ends the running turn.",
  updatedInput: "An approval's answer can change the call's input.",
  denyMessage: "The model hears the `message` of a denial.",
  setOption: "`setOption()` changes a setting in mid-session.",
  stop: "`stop()` ends one subagent or background command.",
  compact: "`compact()` has the agent summarize its context.",
  rewind: "`rewind()` has the agent forget its last turns.",
  listSessions: "`listAgentSessions()` lists what the agent has saved.",
  approvals: "The agent can ask before it acts.",
  questions: "The agent can ask the user a question.",
  subagents: "Subagents appear as items with threads of their own.",
  usage: "Turns report their tokens.",
  cost: "The agent reports what the session has cost as often as its tokens, so a budget in dollars needs no `prices`.",
};

/** No ACP handshake tells these, so the adapter always declares them. Each has the event that shows it in use. */
const UNANNOUNCED: [Capability, (event: SessionEvent) => boolean][] = [
  ["approvals", (event) => event.type === "request.opened" && event.request.kind === "approval"],
  ["questions", (event) => event.type === "request.opened" && event.request.kind === "question"],
  ["subagents", (event) => event.type === "thread.added"],
  ["usage", (event) => event.type === "turn.updated" && event.patch.usage !== undefined],
];

const ACP_AGENTS: [name: PresetName, pinned: PinnedAgentName][] = [
  ["gemini", "gemini"],
  ["opencode", "opencode"],
  ["omp-acp", "omp"],
  ["claude-acp", "claude-acp"],
  ["codex-acp", "codex-acp"],
  ["qwen", "qwen"],
  ["copilot", "copilot"],
  ["cline", "cline"],
  ["kimi", "kimi"],
  ["grok", "grok"],
];

function protocolVersionOf({ frames }: Recording): number {
  const lines = frames.flatMap((frame) => (frame.ch === "out" ? [frame.line] : []));
  return Number(/"protocolVersion":\s*(\d+)/.exec(lines.join("\n"))?.[1]);
}

function acpColumn(name: string, pinned: PinnedAgentName, adapter: Adapter, recordings: Recording[]): Column {
  const atStart = new Set<Capability>();
  const atEnd = new Set<Capability>();
  const events: SessionEvent[] = [];
  for (const { header, frames } of recordings) {
    const player = createPlayer(adapter, header, { onEvent: (event) => events.push(event) });
    let prompted = false;
    for (const frame of frames) {
      player.push(frame);
      if (prompted || frame.ch !== "in" || !frame.line.includes('"session/prompt"')) continue;
      prompted = true;
      for (const each of player.state.info.capabilities) atStart.add(each);
    }
    if (prompted) for (const each of player.state.info.capabilities) atEnd.add(each);
  }
  const marks: Column["marks"] = {};
  for (const each of atEnd) if (!atStart.has(each)) marks[each] = "late";
  for (const [each, shows] of UNANNOUNCED) if (!events.some(shows)) marks[each] = "unseen";
  return { name, pinned, adapter, declared: [...atStart], marks };
}

/** The agents that have an adapter of their own. */
export function nativeColumns(): Column[] {
  return [claude(), codex(), omp(), pi()].map((adapter) => ({
    name: adapter.name,
    pinned: adapter.name as PinnedAgentName,
    adapter,
    declared: [...adapter.capabilities],
    marks: {},
  }));
}

/** One column for each ACP agent and each version of the protocol that it was recorded in. */
export function acpColumns(): Column[] {
  return ACP_AGENTS.flatMap(([name, pinned]) => {
    const fixtures = loadRecordings(join(ROOT, "test-fixtures/recordings", `${name.replace(/-acp$/, "")}-acp`));
    return [1, 2].flatMap((version) => {
      const recordings = fixtures
        .map(({ recording }) => recording)
        .filter((each) => protocolVersionOf(each) === version);
      return recordings.length > 0
        ? [acpColumn(version === 1 ? name : `${name} v${version}`, pinned, acp(presets[name]), recordings)]
        : [];
    });
  });
}

function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function matrix(columns: Column[]): string {
  const releases = columns.map(({ pinned }) => Object.values(PINNED_AGENTS[pinned].packages)[0] ?? "");
  const rows = CAPABILITIES.map((each) => [
    `\`${each}\``,
    ...columns.map(({ declared, marks }) => marks[each] ?? (declared.includes(each) ? "yes" : "–")),
  ]);
  return table(["Capability", ...columns.map(({ name }) => name)], [["Tested release", ...releases], ...rows]);
}

function controlRow({ name, adapter, declared, marks }: Column): string[] {
  const supplied = (possible: boolean): string => (possible ? "supplied" : "missing");
  const own = (what: "tools" | "output", possible: boolean): string =>
    adapter.native?.includes(what) ? "native" : supplied(possible);
  const kinds = adapter.policyKinds ?? [];
  const seen = kinds.length === CALL_KINDS.length ? "every call" : kinds.map((kind) => `\`${kind}\``).join(", ");
  const counts = declared.includes("usage") && marks.usage !== "unseen";
  return [
    name,
    own("tools", declared.includes("tools") || declared.includes("mcpServers")),
    own("output", true),
    kinds.length > 0 ? `native: ${seen}` : "missing",
    counts ? "supplied" : "supplied: time and calls",
    counts && !declared.includes("cost") ? "supplied, with `prices`" : supplied(counts),
    declared.includes("settings") ? "native" : "missing",
  ];
}

/** The text of the page. */
export function render(): string {
  const [native, overAcp] = [nativeColumns(), acpColumns()];
  const head = [
    "Agent",
    "App's tools",
    "Typed answers",
    "Policy",
    "Budgets",
    "Budget in dollars",
    '`settings: "none"`',
  ];
  return `<!-- Generated by \`pnpm exec tsx scripts/capabilities.ts\`. Edit that file, not this one. -->

# Capabilities

Every agent streams text, runs shell commands and edits files. The rest varies, and a session lists what its agent can do in \`session.state.info.capabilities\`. An option or call that needs a missing capability is refused with the error code \`unsupported\`.

## Controlling an agent

${table(head, [...native, ...overAcp].map(controlRow))}

- **native**: the agent's own mechanism does it, such as its hooks or its output schema. turnwise checks a typed answer either way.
- **supplied**: turnwise does it. It serves tools over MCP, puts a schema in the prompt, and counts what is spent. A third party's adapter gets all of these with no code of its own, and tools if it takes MCP servers.
- **missing**: a session that asks for it is refused with \`unsupported\`. A [policy](policy.md#what-a-policy-sees) that settles for fewer kinds of call names them in \`policyKinds\`.

\`probe()\` works on every agent, and reports what the agent tells in its handshake.

## Agents with their own adapter

These are the adapters' declarations. A session can have less: see the pages for [Claude Code](agents/claude.md), [Codex](agents/codex.md), and [Oh My Pi and pi](agents/omp.md).

${matrix(native)}

## ACP agents

An [ACP agent](agents/acp.md) tells its capabilities in its handshake, and these come from the handshakes in \`test-fixtures/recordings\`. "v2" is the same agent with \`protocolVersion: 2\`. For any other agent, open a session and read its list.

${matrix(overAcp)}

- **late**: the session gains it when the agent first shows work that it applies to.
- **unseen**: the handshake says nothing either way, so the session declares it, but no recording of this agent shows it.

## What each means

${table(
  ["Capability", "Meaning"],
  CAPABILITIES.map((each) => [`\`${each}\``, MEANINGS[each]]),
)}

## How this is checked

\`e2e/capabilities.test.ts\` fails when this page is stale, and when a real agent's session declares anything other than its column. The [live scenarios](testing.md#live-scenarios) use each declared capability on the real agent, and expect a refusal for each other option or call. The ACP agents share one adapter, so they share the scenarios out among them.
`;
}

if (process.argv[1] === import.meta.filename) writeFileSync(PAGE, render());
