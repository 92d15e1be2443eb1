/** Typed answers. */
import { expect } from "vitest";
import * as z from "zod";
import { itemsOf, mentions, type Stage } from "./stage.ts";

const review = z.object({ seaworthy: z.enum(["yes", "no"]) });

export async function output(stage: Stage): Promise<void> {
  const { model } = stage;
  const session = await stage.open();

  model.script("Judge the first boat", '{"seaworthy":"yes"}');
  const valid = await session.prompt("Judge the first boat", { output: review });
  expect(valid).toMatchObject({ status: "completed", output: { seaworthy: "yes" } });
  expect(itemsOf(valid, "user")).toMatchObject([{ text: "Judge the first boat" }]);
  const request = await model.waitFor(({ script }) => script === "Judge the first boat");
  expect(mentions(request, "seaworthy"), "the model gets the schema").toBe(true);

  // Each prompt has a schema of its own, and this one is plain JSON Schema.
  const count = { type: "object", properties: { masts: { type: "integer" } }, required: ["masts"] };
  model.script("Count the masts", '{"masts":"several"}', '{"masts":3}');
  const corrected = await session.prompt("Count the masts", { output: count });
  expect(corrected).toMatchObject({ status: "completed", output: { masts: 3 } });

  model.script("Judge the last boat", ...Array.from({ length: 20 }, (_, attempt) => `Hard to say, take ${attempt}.`));
  const invalid = await session.prompt("Judge the last boat", { output: review });
  expect(invalid).toMatchObject({ status: "failed", error: { code: "invalid_output" } });
  expect(invalid.output).toBeUndefined();

  expect((await stage.chat(session, "Speak freely")).turn.output).toBeUndefined();
  expect(session.state.turn(valid.id)?.output).toEqual({ seaworthy: "yes" });
  expect(session.state.thread()?.turns).toHaveLength(4);
}
