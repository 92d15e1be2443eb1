export { acp } from "./acp.ts";
export type {
  AcpAnswer,
  AcpAsk,
  AcpCall,
  AcpClient,
  AcpExtension,
  AcpHandlers,
  AcpSubagent,
} from "./extensions/extension.ts";
export type { AcpOptions, AcpPolicySupport } from "./options.ts";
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
} from "./presets/presets.ts";
