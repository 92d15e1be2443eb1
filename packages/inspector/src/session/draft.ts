import type { ImagePart } from "@turnwise/core";
import { type KeyboardEvent, type SetStateAction, useEffect, useState } from "react";

/** A prompt as it is being written. */
export interface Draft {
  text: string;
  images: ImagePart[];
}

const toSend = new Map<string, Draft>();
const keyOf = (sessionId: string): string => `turnwise.draft.${sessionId}`;

/** Hands a new session's first prompt to its composer, which sends it and keeps it if that fails. */
export function leaveDraft(sessionId: string, draft: Draft): void {
  toSend.set(sessionId, draft);
}

/** Gives that prompt, once. */
export function takeLeftDraft(sessionId: string): Draft | undefined {
  const draft = toSend.get(sessionId);
  toSend.delete(sessionId);
  return draft;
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

/** Puts the cursor in the prompt's field, except on a touch screen, where a keyboard would cover the page. */
export function focusPrompt(): void {
  if (matchMedia("(pointer: fine)").matches) document.getElementById("prompt")?.focus();
}

/** Enter sends, except with Shift, while an input method composes, and on a touch keyboard, which has no Shift+Enter. */
export function isSendKey({ key, shiftKey, ctrlKey, metaKey, nativeEvent }: KeyboardEvent): boolean {
  if (key !== "Enter" || shiftKey || nativeEvent.isComposing) return false;
  return ctrlKey || metaKey || !matchMedia("(pointer: coarse)").matches;
}
