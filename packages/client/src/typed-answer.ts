import type { CompiledSchema, Turn } from "@turnwise/core";

/**
 * The server checked the answer against the JSON Schema alone. This runs the app's own schema, with its refinements
 * and transforms, and gives a copy of the turn with the outcome.
 */
export async function withCheckedOutput(turn: Turn, schema: CompiledSchema): Promise<Turn> {
  if (turn.status !== "completed") return turn;
  const result = await schema.check(turn.output);
  const { output: _, ...fields } = turn;
  const outcome: Partial<Turn> =
    "value" in result
      ? { output: result.value }
      : { status: "failed", error: { code: "invalid_output", message: `The answer is not valid. ${result.faults}` } };
  return Object.defineProperty({ ...fields, ...outcome }, "text", { value: turn.text });
}
