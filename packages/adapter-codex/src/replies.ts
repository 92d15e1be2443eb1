/** The answers to `request_user_input_async`, which Codex's own clients send as a user's message in this form. */
import { listOf, parseJson, stringOf } from "@turnwise/core/adapter";
import * as z from "zod";

const OPEN = "<send_user_message_question_reply>";
const CLOSE = "</send_user_message_question_reply>";

const repliesSchema = z
  .array(z.object({ questionItemId: z.string().optional(), question: z.string(), answer: z.string() }))
  .min(1);

interface Reply {
  /** The call that asked, and the question's place in it. */
  callId: string | undefined;
  index: number;
  question: string;
  answer: string;
}

export function textOfReplies(replies: readonly Reply[]): string {
  const rows = replies.map(({ callId, index, question, answer }) => {
    return { questionItemId: JSON.stringify(["request_user_input_async", callId, index]), question, answer };
  });
  return `${OPEN}\n${JSON.stringify(rows)}\n${CLOSE}`;
}

/** `undefined` for any other message. */
export function repliesIn(text: string): Reply[] | undefined {
  if (!text.startsWith(OPEN) || !text.endsWith(CLOSE)) return undefined;
  const rows = repliesSchema.safeParse(parseJson(text.slice(OPEN.length, -CLOSE.length))).data;
  return rows?.map(({ questionItemId = "", question, answer }) => {
    const [, callId, index] = listOf(parseJson(questionItemId));
    return { callId: stringOf(callId), index: typeof index === "number" ? index : 0, question, answer };
  });
}
