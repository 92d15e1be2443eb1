/** What happens when time passes with no frame: every wait in the machine is bounded. */
import type { Parts } from "../parts.ts";
import { CANCEL_GRACE_MS } from "../turns.ts";
import { endItemUnlessHeld, endTurn, release } from "./endings.ts";

/** Ends each wait that is over, and works out the next deadline. */
export function expire(parts: Parts): void {
  const { clock, feeds, turns, log } = parts;
  clock.deadline = Number.POSITIVE_INFINITY;
  for (const item of [...feeds.held, ...feeds.draining.keys()]) {
    if (feeds.expire(item) && item.hold) release(parts, item);
    else endItemUnlessHeld(parts, item);
  }
  const ignored = turns.expire();
  if (!ignored) return;
  log.diagnose("cancel_ignored", `The agent did not end its turn within ${CANCEL_GRACE_MS / 1000} s of an interrupt.`);
  endTurn(parts, ignored, "interrupted");
}
