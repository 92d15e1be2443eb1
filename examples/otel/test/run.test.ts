import { readFileSync } from "node:fs";
import { InMemorySpanExporter } from "@opentelemetry/sdk-trace-base";
import { claude } from "@turnwise/adapter-claude";
import { playRecording } from "@turnwise/testkit";
import { expect, test } from "vitest";
import { runTraced } from "../src/run.ts";

test("a run with a background subagent is one trace, with usage", async () => {
  const file = new URL("../../../test-fixtures/recordings/claude/subagent-background.jsonl", import.meta.url);
  const exporter = new InMemorySpanExporter();
  await runTraced(playRecording(claude(), readFileSync(file, "utf8")), "Delegate.", exporter);

  const spans = exporter.getFinishedSpans();
  const turn = (origin) => spans.find(({ attributes }) => attributes["turnwise.turn.origin"] === origin);
  expect(new Set(spans.map((span) => span.spanContext().traceId)).size).toBe(1);
  expect(turn("user").parentSpanContext).toEqual(spans.find(({ name }) => name === "job").spanContext());
  expect(turn("parent").parentSpanContext).toEqual(turn("user").spanContext());
  expect(turn("user").attributes["gen_ai.usage.output_tokens"]).toBeGreaterThan(0);
});
