import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { claude } from "@turnwise/adapter-claude";
import { PINNED_AGENTS } from "@turnwise/testkit";
import { afterAll, expect, test } from "vitest";
import { declaredValues, decodedBy, faultsOfLedger, installedFile, namedIn, schemaValues } from "./index.ts";

const folder = mkdtempSync(join(tmpdir(), "turnwise-ledger-"));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

test("reads literals from declarations, and refuses a union that it can't resolve", () => {
  const types = file(
    "types.d.ts",
    `import type { Lost } from "nowhere";
    type Block = { type: "text" } | { type: "image" };
    export type Message = { type: "system"; subtype: "init" | "status" } | { type: "user"; subtype?: "replay"; content: string | Block[] };
    export type Partly = Message | Lost;`,
  );
  expect(declaredValues(types, "Message", { path: "type" })).toEqual(["system", "user"]);
  expect(declaredValues(types, "Message", { path: "subtype", where: { type: "system" } })).toEqual(["init", "status"]);
  expect(declaredValues(types, "Message", { path: "content[].type" })).toEqual(["image", "text"]);
  expect(() => declaredValues(types, "Partly", { path: "type" })).toThrow("unresolved");
  expect(() => declaredValues(types, "Message", { path: "kind" })).toThrow("no string literal");
});

test("reads constants from a JSON Schema", () => {
  const $defs = {
    Kind: { oneOf: [{ const: "read" }, { enum: ["edit", null] }] },
    Call: { properties: { kinds: { items: { $ref: "#/$defs/Kind" } } } },
    Update: {
      anyOf: [
        { properties: { type: { const: "call" } }, allOf: [{ $ref: "#/$defs/Call" }] },
        { properties: { type: { const: "text" }, kinds: { items: { const: "plain" } } } },
      ],
    },
  };
  const schema = file("schema.json", JSON.stringify({ $defs }));
  expect(schemaValues(schema, "Update", { path: "type" })).toEqual(["call", "text"]);
  expect(schemaValues(schema, "Update", { path: "kinds[]", where: { type: "call" } })).toEqual(["edit", "read"]);
});

test("asks the decoder, or its code, what is mapped", () => {
  const decoded = decodedBy(claude(), (type) => [{ type }]);
  expect(["result", "keep_alive", "other"].filter(decoded)).toEqual(["result"]);
  const code = file("code.ts", `const skip = ["a"]; const table = { b: "c" }; if (x === "d") switch (x) { case "e": }`);
  expect([..."abcde"].filter(namedIn(code))).toEqual([..."bde"]);
});

test("names values that nobody decided on, and stale entries", () => {
  const values = ["new", "mapped", "fs/read", "quiet"];
  const ignored = { "fs/*": "Unused.", gone: "Unused.", mapped: "Unused.", quiet: "" };
  expect(faultsOfLedger({ values, mapped: (value) => value === "mapped", ignored })).toEqual([
    "new: neither mapped nor ignored",
    "gone: ignored, but the agent doesn't publish it",
    "mapped: ignored, but the adapter maps it",
    "quiet: ignored with no reason",
  ]);
  expect(faultsOfLedger({ values, mapped: () => true })).toEqual([expect.stringContaining("made-up")]);
});

test("the Agent SDK's types are those of the Claude Code under test", () => {
  const sdk = JSON.parse(
    readFileSync(installedFile("declarations", "@anthropic-ai/claude-agent-sdk/package.json"), "utf8"),
  );
  expect(sdk.claudeCodeVersion).toBe(PINNED_AGENTS.claude.packages["@anthropic-ai/claude-code"]);
});
