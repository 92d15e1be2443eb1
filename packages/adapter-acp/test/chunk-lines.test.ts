import fc from "fast-check";
import { expect, test } from "vitest";
import { text, turn, update } from "./frames.ts";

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
