/** The files that feed an item, and when they count as drained (rules 7 and 10). */
import type { Hold, ItemRecord } from "./records.ts";
import type { World } from "./world.ts";

/** A file that has had no new line for this long since a drain began is quiet. */
export const QUIET_MS = 250;

export function addFeed(world: World, item: ItemRecord, path: string): void {
  if (world.feeds.has(path)) return;
  const feed = { path, item, quietAt: undefined };
  world.feeds.set(path, feed);
  item.feeds = [...(item.feeds ?? []), feed];
  world.options.effects?.watch(path);
  if (item.status !== "running" || item.hold) drainFeeds(world, item);
}

/** Follows the item's files again, from where they were left. */
export function resumeFeeds(world: World, item: ItemRecord): void {
  world.draining.delete(item);
  for (const feed of item.feeds ?? []) {
    feed.quietAt = undefined;
    world.options.effects?.watch(feed.path);
  }
}

export function drainFeeds(world: World, item: ItemRecord): void {
  const { effects } = world.options;
  for (const feed of item.feeds ?? []) {
    feed.quietAt = effects ? Number.POSITIVE_INFINITY : world.after(QUIET_MS);
    effects?.drain(feed.path);
  }
}

/** A new line starts a replay's wait for quiet afresh. */
export function noteLine(world: World, path: string): void {
  const feed = world.feeds.get(path);
  if (feed?.quietAt !== undefined) feed.quietAt = Math.max(feed.quietAt, world.now + QUIET_MS);
}

export function isDrained({ markers, feeds = [] }: ItemRecord, { until }: Hold): boolean {
  if (until !== undefined && markers?.has(until)) return true;
  return feeds.every((feed) => feed.quietAt === undefined);
}
