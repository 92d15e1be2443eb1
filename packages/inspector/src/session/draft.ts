import { type KeyboardEvent, type SetStateAction, useEffect, useState } from "react";

const toSend = new Set<string>();
const keyOf = (sessionId: string): string => `turnwise.draft.${sessionId}`;

/** Hands a new session's first prompt to its composer, which sends it and keeps it if that fails. */
export function leaveDraft(sessionId: string, text: string): void {
  sessionStorage.setItem(keyOf(sessionId), text);
  toSend.add(sessionId);
}

/** True once, for a session whose draft was left to be sent. */
export function takeLeftDraft(sessionId: string): boolean {
  return toSend.delete(sessionId);
}

/** Unsent text, which outlasts a reload and a visit to another session. */
export function useDraft(sessionId: string): [string, (text: SetStateAction<string>) => void] {
  const [text, setText] = useState(() => sessionStorage.getItem(keyOf(sessionId)) ?? "");
  useEffect(() => {
    sessionStorage.removeItem(keyOf(sessionId));
    // A draft past the storage's quota is still in the field.
    if (text && text.length < 1_000_000) sessionStorage.setItem(keyOf(sessionId), text);
  }, [sessionId, text]);
  return [text, setText];
}

/** Enter sends, except with Shift, while an input method composes, and on a touch keyboard, which has no Shift+Enter. */
export function isSendKey({ key, shiftKey, ctrlKey, metaKey, nativeEvent }: KeyboardEvent): boolean {
  if (key !== "Enter" || shiftKey || nativeEvent.isComposing) return false;
  return ctrlKey || metaKey || !matchMedia("(pointer: coarse)").matches;
}
