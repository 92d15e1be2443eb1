/** Where the items of one feed go. */
export interface Lane {
  /** The subagent item that owns the thread. The root has none. */
  readonly thread?: string;
  readonly turn?: string;
  /** The feed's last item. Only a feed that has every item but may lag behind another keeps it. */
  after?: string | null;
}

/** The place of the lane's next item. */
export function place(lane: Lane, id: string): Lane {
  if (lane.after === undefined) return lane;
  const here = { ...lane };
  lane.after = id;
  return here;
}
