/** The `PreToolUse` hook through which a policy sees Codex's calls. */
import { CALL_KINDS, type CallKind } from "@turnwise/core";
import { type CodexOptions, overrideOf } from "./options.ts";
import type { Params } from "./rpc.ts";

const LABEL = "turnwise policy";
/** A person may be asked. A hook that runs out of time blocks its call. */
const TIMEOUT_SECONDS = 7 * 24 * 3600;

/** What Codex does without running the hook, the value that turns it off, and the kind of call that it is. */
const UNSEEN: readonly { key: string; off: unknown; kind: CallKind }[] = [
  // Input can be written only to a command that has a terminal.
  { key: "features.unified_exec_tty", off: false, kind: "command" },
  // The model's provider runs these.
  { key: "web_search", off: "disabled", kind: "fetch" },
  { key: "features.image_generation", off: false, kind: "tool" },
];

function isKeptOn(own: CodexOptions, { key, off }: (typeof UNSEEN)[number]): boolean {
  return (overrideOf(own, ...key.split(".")) ?? off) !== off;
}

/** Every kind, but for those in which the app's own overrides leave a gap. */
export function policyKindsOf(own: CodexOptions): CallKind[] {
  return CALL_KINDS.filter((kind) => !UNSEEN.some((each) => each.kind === kind && isKeptOn(own, each)));
}

/** The overrides under which no call gets past the hook. */
export function policyConfig(own: CodexOptions): Params {
  const turnedOff = UNSEEN.filter((each) => !isKeptOn(own, each)).map(({ key, off }) => [key, off]);
  return { "features.hooks": true, ...Object.fromEntries(turnedOff) };
}

/** The arguments of `app-server` that add the hook. A string in JSON is one in TOML too. */
export function hookArguments(commandLine: string): string[] {
  const command = `type="command",command=${JSON.stringify(commandLine)},statusMessage="${LABEL}"`;
  const hook = `{${command},timeout=${TIMEOUT_SECONDS},onFailure="block"}`;
  return ["-c", "features.hooks=true", "-c", `hooks.PreToolUse=[{hooks=[${hook}]}]`];
}

/** A repository can copy the label, but not the source. */
export function isPolicyHook(hook: { source?: string | null; statusMessage?: string | null }): boolean {
  return hook.source === "sessionFlags" && hook.statusMessage === LABEL;
}

/** What the hook prints. Codex takes no word for "allow", and goes on as it would have. */
export function hookOutput(deny: string | undefined): string {
  if (deny === undefined) return "{}";
  const permissionDecisionReason = deny.trim() || "Denied by the app's policy.";
  const hookSpecificOutput = { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason };
  return JSON.stringify({ hookSpecificOutput });
}
