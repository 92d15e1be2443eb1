import type { Adapter } from "@turnwise/core";
import { acp } from "../acp.ts";
import type { AcpOptions } from "../options.ts";
import { prepareCopilot } from "./copilot.ts";
import { GEMINI_POLICY, prepareGemini } from "./gemini.ts";

/** The adapter name of an agent that has a preset. */
export type PresetName =
  | "gemini"
  | "opencode"
  | "claude-acp"
  | "codex-acp"
  | "omp-acp"
  | "copilot"
  | "cursor"
  | "goose"
  | "kiro"
  | "qwen"
  | "cline"
  | "kimi"
  | "grok";

/** How one known agent is started. It is a valid argument of {@link acp}. */
export interface Preset extends AcpOptions {
  name: PresetName;
  /** The product's name, for a person. */
  title: string;
  args: readonly string[];
  install: string;
}

/** What a preset's factory takes. `command` replaces the preset's, and `args` follow the preset's. */
export type PresetOptions = Partial<Omit<AcpOptions, "name" | "install">>;

/** The known agents, by adapter name. */
export const presets: Readonly<Record<PresetName, Readonly<Preset>>> = {
  gemini: {
    name: "gemini",
    title: "Gemini CLI",
    command: "gemini",
    args: ["--acp"],
    install: "npm install -g @google/gemini-cli",
    prepare: prepareGemini,
    policy: GEMINI_POLICY,
    supports: ["reasoning"],
    checksLogin: true,
  },
  opencode: {
    name: "opencode",
    title: "OpenCode",
    command: "opencode",
    args: ["acp"],
    install: "npm install -g opencode-ai",
  },
  "claude-acp": {
    name: "claude-acp",
    title: "Claude Agent over ACP",
    command: "claude-agent-acp",
    args: [],
    install: "npm install -g @agentclientprotocol/claude-agent-acp",
  },
  "codex-acp": {
    name: "codex-acp",
    title: "Codex over ACP",
    command: "codex-acp",
    args: [],
    install: "npm install -g @agentclientprotocol/codex-acp",
  },
  "omp-acp": {
    name: "omp-acp",
    title: "Oh My Pi over ACP",
    command: "omp",
    args: ["--mode", "acp"],
    install: "npm install -g bun @oh-my-pi/pi-coding-agent",
  },
  copilot: {
    name: "copilot",
    title: "GitHub Copilot CLI",
    command: "copilot",
    args: ["--acp"],
    install: "npm install -g @github/copilot",
    prepare: prepareCopilot,
    checksLogin: true,
  },
  cursor: {
    name: "cursor",
    title: "Cursor CLI",
    command: "cursor-agent",
    args: ["acp"],
    install: "see https://cursor.com/cli",
    authMethod: "cursor_login",
  },
  goose: {
    name: "goose",
    title: "Goose",
    command: "goose",
    args: ["acp"],
    install: "see https://github.com/block/goose",
  },
  kiro: {
    name: "kiro",
    title: "Kiro CLI",
    command: "kiro-cli",
    args: ["acp"],
    install: "see https://kiro.dev/cli",
  },
  qwen: {
    name: "qwen",
    title: "Qwen Code",
    command: "qwen",
    args: ["--acp"],
    install: "npm install -g @qwen-code/qwen-code",
    prepare: async ({ options }) => ({
      args: options.settings === "none" ? ["--safe-mode"] : [],
      // It would otherwise connect to them in the background, and a first prompt could find their tools missing.
      env: options.mcpServers ? { QWEN_CODE_LEGACY_MCP_BLOCKING: "1" } : undefined,
    }),
    supports: ["settings"],
    checksLogin: true,
  },
  cline: {
    name: "cline",
    title: "Cline",
    command: "cline",
    args: ["--acp"],
    install: "npm install -g cline",
  },
  kimi: {
    name: "kimi",
    title: "Kimi Code",
    command: "kimi",
    args: ["acp"],
    install: "npm install -g @moonshot-ai/kimi-code",
    checksLogin: true,
  },
  grok: {
    name: "grok",
    title: "Grok Build",
    command: "grok",
    args: ["agent", "stdio"],
    install: "npm install -g @xai-official/grok",
  },
};

function launch(preset: Preset, { command = preset.command, args = [], ...options }: PresetOptions = {}): Adapter {
  return acp({ ...preset, ...options, command, args: [...preset.args, ...args] });
}

/** Gemini CLI. */
export function gemini(options?: PresetOptions): Adapter {
  return launch(presets.gemini, options);
}

/** OpenCode. */
export function opencode(options?: PresetOptions): Adapter {
  return launch(presets.opencode, options);
}

/** Claude Code through claude-agent-acp, which needs Node 22 or later. */
export function claudeAcp(options?: PresetOptions): Adapter {
  return launch(presets["claude-acp"], options);
}

/** Codex through codex-acp. */
export function codexAcp(options?: PresetOptions): Adapter {
  return launch(presets["codex-acp"], options);
}

/** Oh My Pi in its ACP mode. */
export function ompAcp(options?: PresetOptions): Adapter {
  return launch(presets["omp-acp"], options);
}

/** GitHub Copilot CLI. */
export function copilot(options?: PresetOptions): Adapter {
  return launch(presets.copilot, options);
}

/** Cursor's command-line agent. */
export function cursor(options?: PresetOptions): Adapter {
  return launch(presets.cursor, options);
}

/** Goose. */
export function goose(options?: PresetOptions): Adapter {
  return launch(presets.goose, options);
}

/** Kiro CLI. */
export function kiro(options?: PresetOptions): Adapter {
  return launch(presets.kiro, options);
}

/** Qwen Code. */
export function qwen(options?: PresetOptions): Adapter {
  return launch(presets.qwen, options);
}

/** Cline. */
export function cline(options?: PresetOptions): Adapter {
  return launch(presets.cline, options);
}

/** Kimi Code. */
export function kimi(options?: PresetOptions): Adapter {
  return launch(presets.kimi, options);
}

/** Grok Build. */
export function grok(options?: PresetOptions): Adapter {
  return launch(presets.grok, options);
}
