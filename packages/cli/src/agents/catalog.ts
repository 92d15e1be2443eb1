/** The agents that the command knows by name. Adapters are loaded when they are used. */
import { type Adapter, type RecordingHeader, TurnwiseError } from "@turnwise/core";

/** Which program to start, and with which extra arguments. */
export interface Program {
  command?: string;
  args?: string[];
}

export interface KnownAgent {
  name: string;
  title: string;
  command: string;
  install: string;
  create(program: Program): Promise<Adapter>;
}

const NATIVE: KnownAgent[] = [
  {
    name: "claude",
    title: "Claude Code",
    command: "claude",
    install: "npm install -g @anthropic-ai/claude-code",
    create: async (program) => (await import("@turnwise/adapter-claude")).claude(program),
  },
  {
    name: "codex",
    title: "Codex",
    command: "codex",
    install: "npm install -g @openai/codex",
    create: async (program) => (await import("@turnwise/adapter-codex")).codex(program),
  },
  {
    name: "omp",
    title: "Oh My Pi",
    command: "omp",
    install: "npm install -g bun @oh-my-pi/pi-coding-agent",
    create: async (program) => (await import("@turnwise/adapter-omp")).omp(program),
  },
  {
    name: "pi",
    title: "pi",
    command: "pi",
    install: "npm install -g @earendil-works/pi-coding-agent",
    create: async (program) => (await import("@turnwise/adapter-omp")).pi(program),
  },
];

export async function knownAgents(): Promise<KnownAgent[]> {
  const { acp, presets } = await import("@turnwise/adapter-acp");
  const overAcp = Object.values(presets).map((preset) => ({
    ...preset,
    create: async ({ command = preset.command, args = [] }: Program) =>
      acp({ ...preset, command, args: [...preset.args, ...args] }),
  }));
  return [...NATIVE, ...overAcp];
}

export async function agentNamed(name: string, { command, args = [] }: Program): Promise<Adapter> {
  if (name === "acp") {
    const [program, ...rest] = command === undefined ? args : [command, ...args];
    if (program !== undefined) return (await import("@turnwise/adapter-acp")).acp({ command: program, args: rest });
    throw new TurnwiseError("invalid_argument", "The acp agent needs its command at the end: -- COMMAND [ARGUMENT...]");
  }
  const known = NATIVE.some((agent) => agent.name === name) ? NATIVE : await knownAgents();
  const agent = known.find((each) => each.name === name);
  if (agent) return agent.create({ command, args });
  const names = [...known.map((each) => each.name), "acp"].join(", ");
  throw new TurnwiseError("invalid_argument", `There is no agent "${name}". Choose from ${names}, or give --adapter.`);
}

/** The adapter that reads a recording. Nothing that a header names is ever loaded or started. */
export async function adapterOfRecording({ protocol, agent, options }: RecordingHeader): Promise<Adapter> {
  if (protocol === "acp")
    return (await import("@turnwise/adapter-acp")).acp({ ...options, command: "replay", name: agent });
  const native = NATIVE.find(({ name }) => name === protocol);
  if (native) return native.create({});
  const message = `No built-in adapter reads the protocol "${protocol}". Give its adapter with --adapter.`;
  throw new TurnwiseError("invalid_recording", message);
}
