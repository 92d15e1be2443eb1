/** claude-agent-acp, which puts what it adds under `_meta.claudeCode`. */
import { claudeMeta } from "../calls/call.ts";
import type { Fields } from "../values.ts";
import type { AcpExtension } from "./extension.ts";
import { agentName } from "./helpers.ts";

function withParent<Update extends { _meta?: unknown }>(update: Update): Update | undefined {
  const parentToolCallId = update._meta && claudeMeta(update).parentToolUseId;
  return parentToolCallId ? { ...update, _meta: { ...(update._meta as Fields), parentToolCallId } } : undefined;
}

export const claude: AcpExtension = (client) => ({
  call(call) {
    if (!call._meta) return undefined;
    const { toolName } = claudeMeta(call);
    const named = !call.name && typeof toolName === "string" ? { ...call, name: toolName } : call;
    return withParent(named) ?? named;
  },
  updates: { agent_message_chunk: withParent, agent_thought_chunk: withParent },
  results: {
    initialize(result): undefined {
      if (!agentName(result).endsWith("claude-agent-acp")) return;
      client.declare({ cost: true });
      client.sendContextAsText();
    },
  },
});
