import { TurnwiseError } from "@turnwise/core";
import { expect, test } from "vitest";
import { messageOf, readable } from "../src/ui/errors.ts";

const nested = JSON.stringify([{ error: { code: 429, message: JSON.stringify({ error: { message: "Slow down" } }) } }]);

test.each([
  ["\u001b[31mRed\u001b[0m alert", "Red alert"],
  [
    'API Error: 400 {"type":"error","error":{"type":"x","message":"Too long"}} (retry)',
    "API Error: 400 Too long (retry)",
  ],
  [nested, "Slow down"],
  ['{"error":"Gone"}', "Gone"],
  ['Bad input {"path":1}', 'Bad input {"path":1}'],
  ['Cut off {"error":{"message":"a"}', 'Cut off {"error":{"message":"a"}'],
])("%j reads as %j", (text, expected) => {
  expect(readable(text)).toBe(expected);
});

test("a session that is run elsewhere says where, and not its id", () => {
  const owned = (owner) => Object.assign(new TurnwiseError("not_owner", 'Session "1" is run elsewhere.'), { owner });
  expect(messageOf(owned("http://127.0.0.1:4791"))).toMatch(/^Another server .*4791.*--peer/);
  expect(messageOf(owned("laptop:123"))).toMatch(/^Another program .*laptop:123/);
});
