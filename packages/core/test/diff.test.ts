import { diffOfTexts } from "@turnwise/core/adapter";
import { applyPatch } from "diff";
import { expect, test } from "vitest";

const lines = (word) => Array.from({ length: 5000 }, (_, i) => `${word} ${i}\n`).join("");

test.each([
  ["an edit", "a\nb\nc\n", "a\nB\nc\n"],
  ["a new file", "", "a\nb"],
  ["a deleted file", "a\n", ""],
  ["a last line with no break", "a", "a\n"],
  ["a rewrite past the limit of edits", lines("old"), lines("new")],
])("the diff of %s applies", (_, before, after) => {
  const diff = diffOfTexts("a.txt", before, after);
  expect(diff).toMatch(/^--- a\.txt\n\+\+\+ a\.txt\n@@ /);
  expect(applyPatch(before, diff)).toBe(after);
});
