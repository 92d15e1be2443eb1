/** What the types infer. `pnpm typecheck` checks this file, and nothing runs it. */

import { type LocalSession, type SessionOptions, tool } from "@turnwise/core/node";
import { expectTypeOf, test } from "vitest";
import * as z from "zod";

declare const session: LocalSession;

test("a tool's input is what its schema gives", () => {
  const move = tool({
    description: "Moves a task",
    input: z.object({ column: z.enum(["doing", "review"]), rank: z.number().default(0) }),
    run(input, { signal }) {
      expectTypeOf(input).toEqualTypeOf<{ column: "doing" | "review"; rank: number }>();
      expectTypeOf(signal).toEqualTypeOf<AbortSignal>();
      return input.column;
    },
  });
  expectTypeOf({ move }).toExtend<SessionOptions["tools"]>();

  // @ts-expect-error The schema has no `row`.
  tool({ description: "", input: z.object({ column: z.string() }), run: ({ row }) => row });
});

test("JSON Schema gives a tool fields of unknown type", () => {
  tool({ description: "", input: { type: "object" }, run: ({ column }) => void expectTypeOf(column).toBeUnknown() });
});

test("a turn's output is what its schema gives, if the turn completed", async () => {
  const output = z.object({ verdict: z.enum(["ok", "changes"]), at: z.string().transform((text) => new Date(text)) });
  const turn = await session.prompt("Review", { output });
  expectTypeOf(turn.output).toEqualTypeOf<{ verdict: "ok" | "changes"; at: Date } | undefined>();
  expectTypeOf(turn.text).toEqualTypeOf<string>();

  expectTypeOf((await session.prompt("Review", { output: { type: "object" } })).output).toBeUnknown();
  expectTypeOf((await session.prompt("Review")).output).toBeUnknown();
  // @ts-expect-error A schema is an object.
  await session.prompt("Review", { output: "json" });
});
