/** What a call's content and `rawOutput` say came of it, whatever their shape. */
import type { ImagePart } from "@turnwise/core";
import { fieldsOf, integerOf, listOf, stringOf } from "@turnwise/core/adapter";
import { partOfBlock, textOfBlock, textsOf } from "../content.ts";
import { unfenced } from "../shell/wrappers.ts";
import type { ToolCall } from "../wire.ts";

const FAILURE_WORDS = new Set<unknown>(["failed", "failure", "error"]);

/** The content blocks of a call: its own, or else those of its raw result. */
function blocksOf({ content, rawOutput }: ToolCall): Record<string, unknown>[] {
  const { content: blocks, result } = fieldsOf(rawOutput);
  const raw = Array.isArray(rawOutput) ? rawOutput : (blocks ?? fieldsOf(result).content);
  return listOf(content?.length ? content : raw)
    .map(fieldsOf)
    .map((block) => (block.type === "content" ? fieldsOf(block.content) : block));
}

/** The result as text: from the call's content, or else from a field of its raw result that is known to hold it. */
export function resultText(update: ToolCall): string | undefined {
  const { content, rawOutput } = update;
  const links = content?.length ? blocksOf(update).filter(({ type }) => type === "resource_link") : [];
  const shown = [...textsOf(content).map(unfenced), ...links.map(textOfBlock)];
  // A trimmed copy can follow a block.
  if (shown.length > 0) return shown.filter((text, index) => text !== shown[index - 1]?.trim()).join("\n");
  if (rawOutput == null || typeof rawOutput === "string") return rawOutput ?? undefined;
  const texts = textsOf(blocksOf({ ...update, content: undefined }));
  if (texts.length > 0) return texts.join("\n");
  const { content: plain, output, text, error, message, result } = fieldsOf(rawOutput);
  const reason = error ? (stringOf(message) ?? stringOf(error) ?? stringOf(fieldsOf(error).message)) : undefined;
  return stringOf(output) ?? stringOf(plain) ?? stringOf(text) ?? reason ?? stringOf(result);
}

/** A raw result as JSON, unless it is empty. */
export function resultJson(rawOutput: unknown): string | undefined {
  const json = rawOutput == null ? undefined : JSON.stringify(rawOutput);
  return json === "{}" || json === "[]" ? undefined : json;
}

export function resultImages(update: ToolCall): ImagePart[] {
  const images = blocksOf(update).filter(({ type }) => type === "image");
  return images.map(partOfBlock).filter((part) => part.type === "image");
}

/** Whether a raw result says by itself that the call worked, or that it failed. Some agents complete every call. */
export function succeeded(rawOutput: unknown): boolean | undefined {
  if (Array.isArray(rawOutput)) {
    const each = rawOutput.map((entry) => (Array.isArray(entry) ? undefined : fieldsOf(entry).success));
    return each.includes(false) ? false : (each.length > 0 && each.every((one) => one === true)) || undefined;
  }
  const fields = fieldsOf(rawOutput);
  const stated = fields.success ?? fields.ok;
  if (typeof stated === "boolean") return stated;
  if ([fields.isError, fields.is_error, fields.timedOut, fields.timed_out].includes(true)) return false;
  if (FAILURE_WORDS.has(fields.status) || FAILURE_WORDS.has(fields.outcome)) return false;
  // Beside an exit code, `error` may only be what went to stderr.
  return fields.error && integerOf(fields.exitCode ?? fields.exit_code) === undefined ? false : undefined;
}

/** Whether a raw result only acknowledges the start of work that goes on in the background. */
export function isLaunch(rawOutput: unknown): boolean {
  const { background, isBackground, is_background: flag, executionMode, status } = fieldsOf(rawOutput);
  return [background, isBackground, flag].includes(true) || executionMode === "background" || status === "background";
}
