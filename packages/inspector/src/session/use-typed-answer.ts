import type { Request } from "@turnwise/core";
import { useState } from "react";
import type { Reply } from "./question.tsx";

/** What a person has put into a request's form: a reply by each question's id, and the reason for a denial. */
export interface TypedAnswer {
  replies: Map<string, Reply>;
  reason: string;
}

function read(key: string): TypedAnswer {
  const { replies = [], reason = "" } = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  return { replies: new Map(replies), reason };
}

/** Keeps it in the tab's storage, without the secret replies, until `forget` is called. */
export function useTypedAnswer(
  sessionId: string,
  { id, questions = [] }: Request,
): TypedAnswer & { change(changes: Partial<TypedAnswer>): void; forget(): void } {
  const key = `turnwise.answer.${JSON.stringify([sessionId, id])}`;
  const [typed, setTyped] = useState(() => read(key));
  const change = (changes: Partial<TypedAnswer>): void => {
    const next = { ...typed, ...changes };
    const replies = [...next.replies].filter(([to]) => !questions.some((each) => each.id === to && each.secret));
    setTyped(next);
    try {
      sessionStorage.setItem(key, JSON.stringify({ replies, reason: next.reason }));
    } catch (error) {
      console.warn(error);
    }
  };
  return { ...typed, change, forget: () => sessionStorage.removeItem(key) };
}
