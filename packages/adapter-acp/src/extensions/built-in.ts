import { claude } from "./claude.ts";
import { cline } from "./cline.ts";
import { copilot } from "./copilot.ts";
import { cursor } from "./cursor.ts";
import type { AcpExtension } from "./extension.ts";
import { gemini } from "./gemini.ts";
import { kimi } from "./kimi.ts";
import { opencode } from "./opencode.ts";
import { qwen } from "./qwen.ts";
import { xai } from "./xai.ts";

export const BUILT_IN: readonly AcpExtension[] = [claude, cline, copilot, cursor, gemini, kimi, opencode, qwen, xai];
