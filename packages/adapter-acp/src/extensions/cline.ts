/** Cline, whose tools take a list of jobs and give a `{query, result, error, success}` for each. */
import { fieldsOf, listOf, parseJson, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import type { AcpExtension } from "./extension.ts";
import { agentName, ofOnlyChild } from "./helpers.ts";

const EXIT_HEADER = /^\[Command exited with code (-?\d{1,10})\](?:\n|$)/;
const EXIT_ERROR = /^Command exited with code (-?\d{1,10})$/;
const STDERR_MARK = /(?:^|\n)\[stderr\]\n/;

function isResult({ query, success }: Fields): boolean {
  return typeof query === "string" && typeof success === "boolean";
}

function readCommand({ result, error, success }: Fields): Fields {
  const text = stringOf(result) ?? "";
  const header = success ? null : EXIT_HEADER.exec(text);
  const code = header?.[1] ?? EXIT_ERROR.exec(stringOf(error) ?? "")?.[1];
  const body = text.slice(header?.[0].length ?? 0);
  const mark = STDERR_MARK.exec(body);
  return {
    stdout: mark ? body.slice(0, mark.index) : body,
    stderr: mark ? body.slice(mark.index + mark[0].length) : "",
    exitCode: code === undefined ? undefined : Number(code),
    error: code === undefined ? error : undefined,
  };
}

function joined(results: Fields[], key: string, separator: string): string {
  const values = results.map((each) => each[key]).filter(Boolean);
  return values.map((value) => stringOf(value) ?? JSON.stringify(value)).join(separator);
}

/** It takes MCP servers and ignores them, although version 1 requires stdio servers of every agent. */
function withoutStdioServers(result: Fields): Fields {
  const all = fieldsOf(result.agentCapabilities);
  const mcpCapabilities = { ...fieldsOf(all.mcpCapabilities), stdio: false };
  return { ...result, agentCapabilities: { ...all, mcpCapabilities } };
}

export const cline: AcpExtension = (client) => {
  const commands = new Set<string>();
  let present = false;
  const attribute = (update: Fields): Fields | undefined =>
    present && !String(update.title).startsWith("spawn_agent:") ? ofOnlyChild(client, update) : undefined;
  return {
    call(call) {
      const { toolCallId, kind, title, rawOutput } = call;
      if (kind === "execute" && fieldsOf(call.rawInput).commands) commands.add(toolCallId);
      if (!present && !rawOutput) return undefined;
      const name = present ? /^([\w.-]+): /.exec(title ?? "")?.[1] : undefined;
      if (!rawOutput) return name ? { ...call, name } : undefined;
      if (typeof rawOutput === "string")
        return present && rawOutput.startsWith('{"error":') ? { ...call, rawOutput: parseJson(rawOutput) } : undefined;
      const results = (Array.isArray(rawOutput) ? listOf(rawOutput) : [rawOutput]).map(fieldsOf);
      if (results.length === 0 || !results.every(isResult)) return undefined;
      const success = results.every((each) => each.success);
      if (!commands.has(toolCallId)) {
        const output = [joined(results, "result", "\n"), joined(results, "error", "\n")].filter(Boolean).join("\n");
        return { ...call, rawOutput: { output, success } };
      }
      const runs = results.map(readCommand);
      // A command that exits with another code than 0 is never a success.
      const exitCode = success ? 0 : runs.find((each) => each.exitCode)?.exitCode;
      const error = joined(runs, "error", "\n") || undefined;
      const streams = { stdout: joined(runs, "stdout", ""), stderr: joined(runs, "stderr", "") };
      return { ...call, rawOutput: { ...streams, exitCode, error, success } };
    },
    updates: { agent_message_chunk: attribute, agent_thought_chunk: attribute, tool_call: attribute },
    results: {
      initialize(result) {
        present = agentName(result) === "cline";
        if (!present) return undefined;
        // It offers to take images, and keeps only the text of a prompt.
        client.declare({ usage: false, questions: false, images: false });
        return withoutStdioServers(result);
      },
    },
  };
};
