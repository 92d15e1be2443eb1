import { LIMITS, type SessionEvent, type SessionState, snapshotSchema } from "@turnwise/core";
import { checkEvents } from "@turnwise/testkit";

/** Diagnostics that blame the adapter, and not its input. */
const ADAPTER_FAULTS = ["adapter_error", "invalid_fact"];
/** Adapters pass on a tool's input and the agent's ids unread. The machine refuses one that is too deep, or is reused. */
const PASSED_ON = new RegExp(`deeper than ${LIMITS.jsonDepth} levels|is of kind \\w+, not \\w+`);

/** An error with the places that it came from. */
export function traceOf(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const places = (cause instanceof Error && cause.stack?.match(/packages[\\/][^\s)]+/g)) || [];
  return `${String(cause).slice(0, 200)} at ${[...new Set(places)].slice(0, 3).join(" < ")}`;
}

/** The first thing that is wrong with a session that was fed bad input. */
export function faultOf(state: SessionState, events: SessionEvent[]): string | undefined {
  for (const event of events) {
    if (event.type !== "diagnostic") continue;
    const { code, message } = event.diagnostic;
    if (ADAPTER_FAULTS.includes(code) && !PASSED_ON.test(message)) return message;
  }
  const [violation] = checkEvents(events);
  if (violation) return `${violation.rule}: ${violation.message}`;
  // Stores and clients get everything as JSON.
  const issue = snapshotSchema.safeParse(JSON.parse(JSON.stringify(state.snapshot()))).error?.issues[0];
  if (issue) return `as JSON, the snapshot is malformed at ${issue.path.join(".")}: ${issue.message}`;
  return Object.keys(Object.prototype).length > 0 ? "Object.prototype has gained a property" : undefined;
}
