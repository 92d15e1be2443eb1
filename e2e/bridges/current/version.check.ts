import { uiMessageChunkSchema } from "ai";
import { expect, test } from "vitest";

test("this run has the current major: it knows a chunk that 6 lacks", async () => {
  const chunk = { type: "tool-approval-response", approvalId: "a", approved: true };
  expect(await uiMessageChunkSchema().validate(chunk)).toMatchObject({ success: true });
  expect(Number.parseInt(process.versions.node, 10)).toBeGreaterThanOrEqual(22);
});
