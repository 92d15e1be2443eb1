/** Kimi Code, which streams a call's input as its content, and gives each result as the model gets it. */
import { fieldsOf, isRecord, parseJson } from "@turnwise/core/adapter";
import { textsOf } from "../content.ts";
import { splitTail } from "../shell/wrappers.ts";
import type { Fields } from "../values.ts";
import type { AcpExtension } from "./extension.ts";
import { agentName } from "./helpers.ts";

const EXIT_FOOTER = /(?<=^|\n)Command failed with exit code: (-?\d{1,10})\.$/;
const STOP_FOOTER = /(?<=^|\n)(?:Command killed by timeout \(.*\)|Interrupted by user)$/;
const LAUNCHED = /^task_id: .*\n(?:\w+: .*\n)*status: running\n/;
const SUMMARY = "\n\n[summary]\n";

function readCommand(text: string, failed: boolean): Fields | undefined {
  if (!failed) return { stdout: text === "Command executed successfully." ? "" : text, exitCode: 0 };
  const [stdout, exit] = splitTail(text, EXIT_FOOTER);
  if (exit) return { stdout, exitCode: Number(exit[1]) };
  const [soFar, stop] = splitTail(text, STOP_FOOTER);
  return stop ? { stdout: soFar, error: stop[0] } : undefined;
}

function readReport(text: string): Fields | undefined {
  const start = text.startsWith("agent_id: ") ? text.indexOf(SUMMARY) : -1;
  const end = text.lastIndexOf("\n\nresume_hint: ");
  return start < 0 ? undefined : { output: text.slice(start + SUMMARY.length, end > start ? end : undefined) };
}

export const kimi: AcpExtension = (client) => {
  const commands = new Set<string>();
  let present = false;
  return {
    call(call) {
      if (!present) return undefined;
      const { toolCallId, kind, status, rawOutput } = call;
      if (kind === "execute") commands.add(toolCallId);
      if (status === "pending" || status === "in_progress") {
        const [json = ""] = textsOf(call.content);
        const streamed = json.endsWith("}") ? parseJson(json) : undefined;
        const rawInput = call.rawInput ?? (isRecord(streamed) ? streamed : {});
        const content = call.content?.filter((block) => fieldsOf(block).type !== "content");
        // Its `in_progress` may only mean that more of the input has come.
        return { ...call, rawInput, content, status: call.rawInput ? status : "pending" };
      }
      if (typeof rawOutput !== "string") return undefined;
      if (LAUNCHED.test(rawOutput)) return { ...call, content: [], rawOutput: { background: true } };
      const result = commands.delete(toolCallId) ? readCommand(rawOutput, status === "failed") : readReport(rawOutput);
      return result && { ...call, content: [], rawOutput: result };
    },
    results: {
      initialize(result) {
        present = agentName(result).startsWith("Kimi Code");
        if (present) client.declare({ usage: false });
        return undefined;
      },
    },
  };
};
