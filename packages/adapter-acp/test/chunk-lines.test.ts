import fc from "fast-check";
import { expect, test } from "vitest";
import { ChunkLines } from "../src/chunk-lines.ts";
import { text, turn, update } from "./frames.ts";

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

test("a stream gives the same events as one in which every line must be parsed whole", () => {
  const chunk = fc.record({
    name: fc.constantFrom("agent_message_chunk", "agent_thought_chunk"),
    messageId: fc.constantFrom(undefined, "m", "a"),
    texts: fc.array(fc.oneof(fc.constantFrom("m", "a", "text"), fc.string({ unit: "binary" })), { maxLength: 5 }),
  });
  const property = fc.property(fc.array(chunk), (chunks) => {
    const alike = chunks.flatMap(({ name, messageId, texts }) =>
      texts.map((each) => update(name, { content: text(each), messageId })),
    );
    const unlike = alike.map((message, serial) => ({ ...message, serial }));
    expect(turn(alike).events).toEqual(turn(unlike).events);
  });
  fc.assert(property, { seed: 20_261_225, numRuns: 100 });
});
