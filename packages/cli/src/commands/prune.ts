import { TurnwiseError } from "@turnwise/core";
import type { SessionSummary, Store } from "@turnwise/core/store";
import { freeCheckpointsOnDelete } from "@turnwise/workspace";
import { EXIT } from "../exit.ts";
import type { StoreFlags } from "../flags.ts";
import { listAll, withExistingStore } from "../store.ts";
import { count, jsonLine, oneLine } from "../view/text.ts";

interface PruneFlags extends StoreFlags {
  /** In milliseconds. */
  olderThan: number;
  agent?: string;
  dryRun?: boolean;
  json?: boolean;
}

/** `false` if another process has resumed or deleted the session since it was listed. */
async function deleteIfUnchanged(store: Store, { id, logId, seq }: SessionSummary): Promise<boolean> {
  const now = await store.get(id);
  if (now?.logId !== logId || now.seq !== seq) return false;
  try {
    await store.delete(id);
    return true;
  } catch (error) {
    if (error instanceof TurnwiseError && ["conflict", "not_found"].includes(error.code)) return false;
    throw error;
  }
}

export function prune(flags: PruneFlags): Promise<number> {
  const { olderThan, agent, dryRun, json } = flags;
  const cutoff = Date.now() - olderThan;
  return withExistingStore(flags, async (store) => {
    freeCheckpointsOnDelete(store);
    const pruned: SessionSummary[] = [];
    let running = 0;
    for await (const session of listAll(store, { agent })) {
      if (session.updatedAt >= cutoff) continue;
      if (session.owner) running++;
      else if (dryRun || (await deleteIfUnchanged(store, session))) {
        pruned.push(session);
        const line = `${oneLine(session.id)}  ${oneLine(session.title ?? session.preview ?? "", 60)}`.trimEnd();
        if (!json) process.stdout.write(`${dryRun ? "Would delete" : "Deleted"} ${line}\n`);
      }
    }
    if (json) process.stdout.write(jsonLine(pruned));
    const sessions = count(pruned.length, "session");
    process.stderr.write(dryRun ? `${sessions} would be deleted. Nothing was changed.\n` : `${sessions} deleted.\n`);
    if (running > 0) process.stderr.write(`Kept ${count(running, "running session")}.\n`);
    return EXIT.success;
  });
}
