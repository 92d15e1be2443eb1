import fc from "fast-check";
import { expect, test } from "vitest";
import { packEvents, unpackEvents } from "../src/storage/packs.ts";

const piece = fc.constantFrom(
  '"text":"',
  '"seq":1',
  '"at":5,',
  "\\",
  '"',
  "\n",
  "\0",
  "\u0001",
  "\ud800",
  "😀",
  "$&",
  "a",
);
const text = fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join(""));
const number = fc.oneof(fc.integer({ min: -2, max: 25 }), fc.constantFrom(1.5, 1e21, 1_800_000_000_000, 2 ** 53));
const event = fc.dictionary(
  fc.constantFrom("seq", "at", "text", "item"),
  fc.oneof(text, number, fc.record({ text, at: number })),
);

test("any range of a pack gives back the very lines that went in", async () => {
  const lines = fc.array(
    event.map((each) => JSON.stringify(each)),
    { minLength: 1, maxLength: 20 },
  );
  const property = fc.asyncProperty(lines, fc.nat(20), fc.nat(20), async (lines, from, count) => {
    const pack = await packEvents(1, lines);
    expect(await unpackEvents(from, from + count, [], [pack])).toEqual(lines.slice(from, from + count));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("so does a pack of deltas, whatever stands between them and whatever their stamps are", async () => {
  const delta = fc.record({ id: fc.constantFrom("a", "b"), text, seq: fc.option(number), at: number });
  const events = fc.array(fc.oneof({ arbitrary: delta, weight: 4 }, event), { minLength: 1, maxLength: 20 });
  const property = fc.asyncProperty(events, async (events) => {
    const lines = events.map((each, index) =>
      JSON.stringify(
        each.id
          ? { id: each.id, text: each.text, seq: each.id === "a" ? index + 1 : (each.seq ?? index + 1), at: each.at }
          : each,
      ),
    );
    expect(await unpackEvents(0, lines.length, [], [await packEvents(1, lines)])).toEqual(lines);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a damaged pack is reported", async () => {
  const pack = await packEvents(1, ['{"seq":1}', '{"seq":2}']);
  await expect(unpackEvents(0, 2, [], [{ ...pack, data: pack.data.subarray(0, 4) }])).rejects.toMatchObject({
    code: "store_error",
    message: expect.stringContaining("damaged"),
  });
});
