import { expect, test } from "vitest";
import { differencesOf, fingerprint, mayBeUnsaved, textCheckpoint } from "../src/checkpoint.ts";

/** A live turn with these prompts. `expanded` is what the agent made of them. */
const turn = (id, texts, expanded = texts) => ({
  status: "interrupted",
  checkpoint: textCheckpoint(expanded.map(fingerprint)),
  items: texts.map((text, index) => ({ kind: "user", id: `${id}${index}`, text })),
});
const unsent = (id, text) => ({ id, parts: [{ type: "text", text }] });
const differences = (turns, texts, waiting = []) =>
  differencesOf(
    { turns, unsent: waiting },
    texts.map((text) => ({ text })),
  ).map(({ type, id }) => `${type} ${id}`);

test("local commands, templates and imported turns are no difference", () => {
  const fromFile = { ...turn("i", ["old"]), checkpoint: "entry:e1" };
  const turns = [fromFile, turn("a", ["/model"], []), turn("b", ["/review"], ["Review it."])];
  expect(differences(turns, ["old", "Review it."], [unsent("u", "old")])).toEqual([]);
});

test("prompts that the agent had not saved are lost, the latest first", () => {
  const turns = [turn("a", ["same"]), turn("b", ["same", "steer"])];
  expect(differences(turns, ["same"])).toEqual(["prompt.lost b1", "prompt.lost b0"]);
});

test("a prompt that the agent changed in saving is not lost", () => {
  expect(differences([turn("a", ["very long"])], ["very [cut]"])).toEqual([]);
});

test("an unsent prompt that the agent holds is found, once", () => {
  const waiting = [unsent("u1", "again"), unsent("u2", "again"), unsent("u3", "other")];
  expect(differences([turn("a", ["again"])], ["again", "again"], waiting)).toEqual(["prompt.found u2"]);
});

test("only a session whose model never answered may lack its file", () => {
  expect(mayBeUnsaved([turn("a", ["/model"], []), turn("b", ["hello"])])).toBe(true);
  expect(mayBeUnsaved([{ ...turn("a", ["hello"]), status: "completed" }])).toBe(false);
  expect(mayBeUnsaved([turn("a", ["one"]), turn("b", ["two"])])).toBe(false);
});
