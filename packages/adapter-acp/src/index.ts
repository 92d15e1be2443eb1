export { acp } from "./acp.ts";
export type { AcpOptions } from "./options.ts";
export {
  claudeAcp,
  cline,
  codexAcp,
  copilot,
  cursor,
  gemini,
  goose,
  grok,
  kimi,
  kiro,
  ompAcp,
  opencode,
  type Preset,
  type PresetName,
  type PresetOptions,
  presets,
  qwen,
} from "./presets.ts";
