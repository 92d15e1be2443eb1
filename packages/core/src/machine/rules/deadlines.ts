/** What happens when time passes with no frame: every wait in the machine is bounded. */
import { endTurn, release, settleItem } from "./endings.ts";
import { CANCEL_GRACE_MS, liveTurn } from "./turns.ts";
import type { World } from "./world.ts";

const NEVER = Number.POSITIVE_INFINITY;

/** Ends each wait that is over at `world.now`, and works out the next deadline. */
export function expire(world: World): void {
  const { now } = world;
  world.deadline = NEVER;
  const isOver = (time: number | undefined): boolean => {
    if (time !== undefined && time > now) world.deadline = Math.min(world.deadline, time);
    return time !== undefined && time <= now;
  };

  for (const item of [...world.held, ...world.draining.keys()]) {
    for (const feed of item.feeds ?? []) if (isOver(feed.quietAt)) feed.quietAt = undefined;
    if (isOver((item.hold ?? world.draining.get(item))?.expiresAt) && item.hold) release(world, item);
    else settleItem(world, item);
  }
  if (isOver(world.dueUntil)) world.dueUntil = undefined;
  if (isOver(world.cancelExpiresAt)) {
    world.cancelExpiresAt = undefined;
    const turn = liveTurn(world);
    if (!turn) return;
    const seconds = CANCEL_GRACE_MS / 1000;
    world.diagnose("cancel_ignored", `The agent did not end its turn within ${seconds} s of an interrupt.`);
    endTurn(world, turn, "interrupted");
  }
}
