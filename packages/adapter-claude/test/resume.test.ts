import { expect, test } from "vitest";
import { compare } from "../src/resume/compare.ts";

/** A turn whose prompts have their text for an id. The first one's is the checkpoint too. */
const turn = (...prompts: string[]) => ({
  checkpoint: prompts[0],
  items: prompts.map((text) => ({ kind: "user", id: text, text })),
});

/** In `held`, `+` marks a steer that joined a turn, and `!` a prompt that was typed in Claude Code itself. */
function compared(turns: object[], held: string[], { unsent = [], forks = false } = {}) {
  const prompts = held.map((entry) => {
    const text = entry.replace(/^[+!]/, "");
    return { uuid: text, sentAs: text, text, joined: entry.startsWith("+"), hosted: !entry.startsWith("!") };
  });
  const places = new Map(prompts.map(({ uuid }, index) => [uuid, index]));
  const previous = { turns, unsent: unsent.map((text) => ({ id: text, parts: [{ type: "text", text }] })) };
  return compare(previous, { prompts, placeOf: (uuid) => places.get(uuid) }, forks);
}

const SAME = { lost: [], found: [] };

test("where the two agree, a rewind learns the last prompt, which may be a steer", () => {
  expect(compared([turn("a"), turn("b", "c")], ["a", "b", "+c"])).toEqual({ ...SAME, lastPrompt: "c" });
});

test("prompts that the agent lacks are lost, the latest first, though it holds their text from earlier", () => {
  const again = { checkpoint: "other", items: [{ kind: "user", id: "again", text: "a" }] };
  expect(compared([turn("a", "b"), again], ["a"]).lost).toEqual(["again", "b"]);
});

test("an unsent prompt that the agent holds is found, and an unsent steer is cut", () => {
  expect(compared([turn("a")], ["a", "b"], { unsent: ["b"] }).found).toEqual([{ id: "b", checkpoint: "b" }]);
  expect(compared([turn("a")], ["a", "+b"], { unsent: ["b"] })).toEqual({ ...SAME, lastPrompt: "a", cutAt: "b" });
});

test("what a person typed in Claude Code stays, except in a fork", () => {
  expect(compared([turn("a")], ["a", "!b", "c"])).toEqual({ ...SAME, lastPrompt: "c", continued: true });
  expect(compared([turn("a")], ["a", "!b"], { forks: true }).cutAt).toBe("b");
});

test("history from before the stored session is never cut", () => {
  expect(compared([turn("new")], ["old", "older"])).toEqual({ ...SAME, lost: ["new"], lastPrompt: "older" });
});

test("turns from before a /clear or of another agent are not lost, and a retry for an answer is not cut", () => {
  const cleared = { items: [{ kind: "notice", code: "reset" }] };
  expect(compared([turn("a"), cleared], []).lost).toEqual([]);
  expect(compared([{ ...turn("a"), agent: "codex" }], []).lost).toEqual([]);
  expect(compared([{ ...turn("a"), retries: [{ checkpoint: "b" }] }], ["a", "b"]).cutAt).toBeUndefined();
});
