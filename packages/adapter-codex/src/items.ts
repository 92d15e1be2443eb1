/** Items whose meaning needs nothing but the item itself, live or from history. */
import type { Citation, ItemOf, PlanStep } from "@turnwise/core";
import { type FactOf, fieldsOf, isRecord, listOf, stringOf } from "@turnwise/core/adapter";
import { changeOf } from "./changes.ts";
import { contentOf, imagesOf } from "./input.ts";
import * as read from "./item-wire.ts";
import { endStatus, jsonOf, type Place, type Report } from "./report.ts";
import { endCommand, unwrap } from "./shell.ts";
import { readPlan, type WireItem } from "./wire.ts";

type Fields = FactOf<"item"> extends infer Each ? (Each extends unknown ? Omit<Each, "type" | "id"> : never) : never;

/** What stands between two parts of one piece of reasoning. */
export const PART_BREAK = "\n\n";

/** The text of a tool's result: a string, or content blocks. */
export function textOf(content: unknown): string | undefined {
  if (typeof content === "string") return content;
  if (!Array.isArray(content)) return undefined;
  const texts = content.flatMap((block: unknown) => {
    const holder = isRecord(block) && isRecord(block.resource) ? block.resource : block;
    return isRecord(holder) && typeof holder.text === "string" ? [holder.text] : [];
  });
  return texts.length > 0 ? texts.join("\n") : undefined;
}

/** A result with neither text nor images is kept as JSON. */
function resultFields(content: unknown, structured?: unknown): Pick<ItemOf<"tool">, "output" | "images"> {
  const images = imagesOf(content);
  const other = images || listOf(content).length === 0 ? undefined : content;
  return { output: textOf(content) ?? jsonOf(structured ?? other), images };
}

/** The pages that a web search found. */
function sourcesOf(results: unknown): Citation[] | undefined {
  const sources = listOf(results)
    .map(fieldsOf)
    .flatMap(({ url, title }) => (typeof url === "string" ? [{ url, title: stringOf(title) }] : []));
  return sources.length > 0 ? sources : undefined;
}

/** Codex's to-do list, from a notification or from the arguments of `update_plan`. */
export function planOf(value: unknown): { steps: PlanStep[]; text: string | undefined } {
  const { plan, explanation } = readPlan(value);
  const steps = plan.map(({ step, status }): PlanStep => {
    return { text: step, status: status === "completed" || status === "pending" ? status : "running" };
  });
  return { steps, text: explanation ?? undefined };
}

/** A subagent's task in a line. The whole of it is the first item of the child's thread. */
export function headline(task: string | null | undefined): string {
  return task?.trim().split(/\r?\n/, 1)[0] ?? "";
}

/** The name that the model gave a subagent: `greeter` in `/root/greeter`. */
export function taskName(agentPath: string): string {
  return agentPath.slice(agentPath.lastIndexOf("/") + 1);
}

/** `undefined` for an item that shows nothing, and `null` for a type that is not known. */
function itemFields(item: WireItem): Fields | undefined | null {
  switch (item.type) {
    case "userMessage":
      return { kind: "user", ...contentOf(read.readUserMessage(item).content) };
    case "agentMessage": {
      const { text, phase, questions, memoryCitation } = read.readAgentMessage(item);
      const extras = questions ? { phase: phase ?? null, questions } : phase ? { phase } : undefined;
      if (text === "" && !questions) return undefined;
      const citations = memoryCitation?.entries.map(({ path, note }) => ({ title: path, text: note || undefined }));
      return { kind: "assistant", text, progress: phase === "commentary" || undefined, citations, extras };
    }
    case "reasoning": {
      const { summary, content } = read.readReasoning(item);
      const text = (summary?.some(Boolean) ? summary : (content ?? [])).filter(Boolean).join(PART_BREAK);
      return text === "" ? undefined : { kind: "reasoning", text };
    }
    case "plan":
      return { kind: "plan", steps: [], text: read.readText(item).text };
    case "fileChange": {
      const { changes, status } = read.readChanges(item);
      return { kind: "fileChange", changes: changes.map((change) => changeOf(change)), status: endStatus(status) };
    }
    case "mcpToolCall": {
      const { server, tool, status, arguments: input, result, error } = read.readMcpCall(item);
      const { images, output } = resultFields(result?.content, result?.structuredContent);
      return {
        kind: "tool",
        name: tool,
        server,
        input,
        output,
        images,
        error: error?.message,
        status: endStatus(status),
      };
    }
    case "dynamicToolCall": {
      const { tool, status, arguments: input, contentItems, success } = read.readDynamicCall(item);
      const ended = success === false ? "failed" : endStatus(status);
      return { kind: "tool", name: tool, input, ...resultFields(contentItems), status: ended };
    }
    case "functionCallOutput": {
      const { name, output } = read.readCallOutput(item);
      return { kind: "tool", name, ...resultFields(output) };
    }
    case "collabAgentToolCall": {
      const { tool, status, receiverThreadIds: targets, prompt, agentsStates } = read.readCollabCall(item);
      const output = agentsStates && Object.keys(agentsStates).length > 0 ? jsonOf(agentsStates) : undefined;
      const input = prompt ? { targets, message: prompt } : { targets };
      return { kind: "tool", name: tool, input, output, status: endStatus(status) };
    }
    case "subAgentActivity": {
      const { kind, agentPath } = read.readActivity(item);
      // The child's own turns say when it starts and ends.
      if (kind === "started" || kind === "completed") return undefined;
      const name = kind === "interrupted" ? "interruptAgent" : "sendMessage";
      return { kind: "tool", name, input: { targets: [agentPath] } };
    }
    case "webSearch": {
      const { query, action, results } = read.readSearch(item);
      const input = action ?? { query: query ?? "" };
      const url = stringOf(fieldsOf(action).url);
      const fields = { input, output: jsonOf(results), citations: sourcesOf(results), fetches: url ? [url] : [] };
      return { kind: "tool", name: item.type, title: query || undefined, ...fields };
    }
    case "imageView": {
      const { path } = read.readPath(item);
      return { kind: "tool", name: item.type, title: path, input: { path }, reads: [path] };
    }
    case "sleep":
      return { kind: "tool", name: item.type, input: { durationMs: read.readSleep(item).durationMs } };
    case "imageGeneration": {
      const { status, revisedPrompt, savedPath, result: data, failure } = read.readImageGeneration(item);
      const fields = { title: revisedPrompt ?? undefined, output: savedPath ?? undefined, error: jsonOf(failure) };
      const images = data ? imagesOf([{ type: "image", data }]) : undefined;
      return { kind: "tool", name: item.type, ...fields, images, status: failure ? "failed" : endStatus(status) };
    }
    case "enteredReviewMode":
    case "exitedReviewMode":
      return { kind: "notice", level: "info", code: item.type, text: read.readReview(item).review };
    case "hookPrompt":
      return { kind: "notice", level: "info", code: "hook", text: textOf(read.readHookPrompt(item).fragments) ?? "" };
    case "contextCompaction":
      return { kind: "compaction" };
    default:
      return null;
  }
}

/** Reports an item as it stands, and its end if it is `done`. A call that spawns a subagent is not for this. */
export function reportItem(report: Report, { thread, turn }: Place, id: string, item: WireItem, done: boolean): void {
  if (item.type === "commandExecution") {
    const call = read.readCommand(item);
    const cwd = call.cwd ?? undefined;
    report({ type: "item", kind: "command", id, thread, turn, command: unwrap(call.command), cwd });
    if (done) endCommand(report, id, call);
    return;
  }
  const fields = itemFields(item);
  if (fields) {
    const status = done ? (fields.status ?? "completed") : undefined;
    report(Object.assign(fields, { type: "item" as const, id, thread, turn, status }));
  } else if (fields === null && done) {
    report({ type: "diagnostic", code: "unknown_message", message: `unknown item type ${JSON.stringify(item.type)}` });
  }
}
