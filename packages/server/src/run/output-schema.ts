/** A client's JSON Schema is a program: a `pattern` can backtrack, and a `$ref` branch, for longer than anyone lives. */
import { runInNewContext } from "node:vm";
import { compileSchema, type JsonSchema, type SchemaResult, type StandardSchema } from "@turnwise/core";

const CHECK_MS = 500;

/** The schema, with a limit on how long it may hold the event loop. One that has passed it is not run again. */
export function withTimeLimit(json: JsonSchema): StandardSchema {
  const compiled = compileSchema(json, "output schema");
  let timedOut = false;

  function check(value: unknown): SchemaResult {
    try {
      // The timeout of a script also stops the functions that it calls.
      if (!timedOut) return runInNewContext("check()", { check: () => compiled.check(value) }, { timeout: CHECK_MS });
    } catch {
      timedOut = true;
    }
    return { faults: "The answer took too long to check against this schema. Use a simpler schema." };
  }

  return {
    "~standard": {
      jsonSchema: { input: () => compiled.json },
      validate(value) {
        const result = check(value);
        return "faults" in result ? { issues: [{ message: result.faults }] } : result;
      },
    },
  };
}
