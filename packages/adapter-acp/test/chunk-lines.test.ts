import fc from "fast-check";
import { expect, test } from "vitest";
import { ChunkLines } from "../src/chunk-lines.ts";

const lineOf = (literal, messageId = "m") =>
  `{"params":{"update":{"content":{"type":"text","text":${literal}},"messageId":${JSON.stringify(messageId)}}}}`;

test("a line that differs only in its text is read, and no other", () => {
  const lines = new ChunkLines();
  lines.learn(lineOf('"One"'), "One");
  expect(lines.read(lineOf('"\\u00e9\\n"'))).toEqual(JSON.parse(lineOf('"é\\n"')));
  for (const line of [lineOf('"Two"', "n"), lineOf("7"), lineOf('"a","type":"image"'), lineOf('"open'), lineOf(""), ""])
    expect(lines.read(line)).toBeUndefined();
});

test("whatever is read is what JSON.parse gives", () => {
  const words = fc.oneof(fc.constantFrom("m", "a", "b", "text", "messageId", ":", ",", '"', "\\"), fc.string());
  let hits = 0;
  const property = fc.property(fc.array(fc.tuple(words, fc.constantFrom("m", "a", "text"))), (chunks) => {
    const lines = new ChunkLines();
    for (const [text, messageId] of chunks) {
      const line = lineOf(JSON.stringify(text), messageId);
      const message = lines.read(line);
      if (message) expect(message).toEqual(JSON.parse(line));
      else lines.learn(line, text);
      if (message) hits++;
    }
  });
  fc.assert(property, { seed: 20_261_225, numRuns: 300 });
  expect(hits).toBeGreaterThan(100);
});
