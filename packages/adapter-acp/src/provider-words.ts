import { fieldsOf, listOf, parseJson, stringOf } from "@turnwise/core/adapter";

/** Gemini CLI passes on the provider's JSON, which can have another such JSON as its message. */
export function wordsOf(text: string): string {
  const value = /^[[{]/.test(text) ? parseJson(text) : undefined;
  const body = fieldsOf(listOf(value)[0] ?? value);
  const message = stringOf(fieldsOf(body.error).message ?? body.message);
  return message ? wordsOf(message) : text;
}
