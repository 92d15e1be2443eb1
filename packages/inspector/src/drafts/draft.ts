import type { PromptPart } from "@turnwise/core";
import { Saved, useSaved, type WithImages } from "./saved.ts";

/** A prompt as it is being written. */
export interface Draft extends WithImages {
  text: string;
}

export type ChangeDraft = (change: (draft: Draft) => Draft) => void;

export const EMPTY: Draft = { text: "", images: [] };

/** What is in each session's field, by the session's id. */
export const drafts = new Saved<Draft>("draft");
/** An earlier prompt that is being rewritten, by the session's id. */
export const edits = new Saved<Draft & { turnId: string }>("edit");

export function isEmpty({ text, images }: Draft): boolean {
  return text.trim() === "" && images.length === 0;
}

export function partsOf({ text, images }: Draft): PromptPart[] {
  return text.trim() ? [{ type: "text", text }, ...images] : images;
}

export function draftOf(parts: PromptPart[]): Draft {
  return {
    text: parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n"),
    images: parts.filter((part) => part.type === "image"),
  };
}

/** Both drafts in one, so that putting one into a field doesn't replace the other. */
export function joined(first: Draft, second: Draft): Draft {
  return {
    text: [first.text, second.text].filter(Boolean).join("\n\n"),
    images: [...first.images, ...second.images],
    lostImages: (first.lostImages ?? 0) + (second.lostImages ?? 0),
  };
}

export function changeDraft(sessionId: string, change: (draft: Draft) => Draft): void {
  const next = change(drafts.get(sessionId) ?? EMPTY);
  drafts.set(sessionId, next.text === "" && next.images.length === 0 && !next.lostImages ? undefined : next);
}

export function useDraft(sessionId: string): [Draft, ChangeDraft] {
  return [useSaved(drafts, sessionId) ?? EMPTY, (change) => changeDraft(sessionId, change)];
}
