export { acp } from "./acp.ts";
export type { AcpOptions } from "./options.ts";
export {
  claudeAcp,
  codexAcp,
  copilot,
  cursor,
  gemini,
  goose,
  kiro,
  ompAcp,
  opencode,
  type Preset,
  type PresetName,
  type PresetOptions,
  presets,
} from "./presets.ts";
