import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { Diagnostic } from "../model/session.ts";
import { RecentItems } from "../state/recent-items.ts";
import { claimNew, claimStored } from "../storage/claim.ts";
import { GroupCommit } from "../storage/group-commit.ts";
import { escaped, type Head, isSessionId, newHead, parseHead, type Source } from "../storage/head.ts";
import { END } from "../storage/parts.ts";
import { readHead, recoverIfOwnerDied } from "../storage/recovery.ts";
import type { Store } from "../storage/store.ts";
import { Changes, type Dated } from "./changes.ts";
import { areUnchanged, trackSources } from "./sources.ts";
import { Spool } from "./spool.ts";
import { readStored } from "./stored.ts";
import { runTranscript, type Transcript } from "./transcript.ts";

const KEPT_SKIPS = 100;
const MAX_FORKS = 1000;

/** A transcript that is in the store now. */
export interface Imported {
  path: string;
  outcome: "created" | "updated" | "unchanged";
  /** The stored session. */
  id: string;
  /** How many events this import added. */
  events: number;
  /** The first hundred of the lines and rows that could not be used. None when no file had changed, as none was read. */
  skipped: Diagnostic[];
  skippedCount: number;
}

function idOf({ importer, identity }: Transcript): string {
  const id = `${importer.name}-${identity.id}`;
  return isSessionId(id) ? id : createHash("sha256").update(escaped(id)).digest("hex");
}

/** The session of an earlier import, or else one in which turnwise itself ran this conversation. */
async function findSession({ driver }: Store, transcript: Transcript): Promise<Head | undefined> {
  const imported = await recoverIfOwnerDied(driver, await readHead(driver, idOf(transcript)));
  if (imported) return imported.head;
  const names = { agent: escaped(transcript.importer.name), agentSessionId: escaped(transcript.identity.id) };
  const rows = await driver.list({ ...names, words: [], before: END, limit: MAX_FORKS });
  return rows.map(parseHead).find((head) => head.borrowedToken === undefined && !head.draft);
}

/** One reading of a transcript. */
class Reading {
  readonly sources: Source[] = [];
  readonly skipped: Diagnostic[] = [];
  skippedCount = 0;
  bytes = 0;
  until = 0;

  constructor(
    private readonly transcript: Transcript,
    readonly signal: AbortSignal | undefined,
  ) {}

  /** A file that has grown can end earlier than it did, if its last turns were abandoned. Any other that does is outdated. */
  isOlderThan({ imported, summary }: Head): boolean {
    if (!imported || this.until >= imported.until) return false;
    return this.bytes < imported.bytes || this.transcript.path !== summary.importedFrom;
  }

  async run(onEvent: (event: SessionEvent) => void, congestion?: () => Promise<void> | undefined): Promise<void> {
    const { transcript, signal } = this;
    this.bytes = (await stat(transcript.path)).size;
    const sink = new RecentItems((event) => {
      if (event.type === "diagnostic" && this.skippedCount++ < KEPT_SKIPS) this.skipped.push(event.diagnostic);
      this.until = Math.max(this.until, event.at);
      onEvent(event);
    });
    const importer = trackSources(transcript.importer, this.sources);
    await runTranscript({ ...transcript, importer }, { sink, signal, congestion });
  }
}

/** Waits while the store is behind, and rejects once it has failed. */
function pace(log: GroupCommit): Promise<void> | undefined {
  return log.failure ? log.flush() : log.congestion();
}

/** `false` for an older copy of the transcript, from which nothing is taken. */
async function update(store: Store, head: Head, log: GroupCommit, reading: Reading): Promise<boolean> {
  const spool = new Spool();
  try {
    await reading.run((event) => spool.apply(event));
    if (reading.isOlderThan(head)) return false;
    const stored = await readStored(store.driver, head, spool);
    const { seq: lastStored, updatedAt } = head.summary;
    let [seq, at] = [lastStored, updatedAt];
    const append = (event: Dated): void => {
      at = event.at ?? at;
      log.append({ ...event, seq: ++seq, at });
    };
    for (const event of new Changes(stored, spool).events()) {
      if (seq === lastStored) {
        // What a live run declared is more exact than what the importer does.
        const { info } = stored.outline;
        const { capabilities } = info.capabilities.length > 0 ? info : spool.outline().info;
        append({ type: "session.opened", info: { ...info, capabilities } });
        append({ type: "session.activity", idle: false });
      }
      append(event);
      const congestion = pace(log);
      if (congestion) await congestion;
      if (reading.signal?.aborted) throw new TurnwiseError("aborted", "The import was aborted.");
    }
    if (seq === lastStored) return true;
    append({ type: "session.activity", idle: true, at: Math.max(reading.until, updatedAt) });
    append({ type: "session.closed" });
    return true;
  } finally {
    spool.close();
  }
}

/** A first import is all or nothing. A later one that stops short is recovered like any run, and the next completes it. */
export async function importFile(store: Store, transcript: Transcript, signal?: AbortSignal): Promise<Imported> {
  const { path, importer } = transcript;
  const found = await findSession(store, transcript);
  const id = found?.summary.id ?? idOf(transcript);
  if (found?.sources && found.summary.importedFrom === path && (await areUnchanged(importer, found.sources))) {
    return { path, outcome: "unchanged", id, events: 0, skipped: [], skippedCount: 0 };
  }

  const claim = await (found ? claimStored(store, id, importer.name) : claimNew(store, newHead(id, importer.name)));
  const { head } = claim.writer;
  const before = head.summary.seq;
  const log = new GroupCommit(claim);
  const reading = new Reading(transcript, signal);
  log.copying = head.importing = true;
  try {
    if (!found)
      await reading.run(
        (event) => log.append(event),
        () => pace(log),
      );
    const isLatest = !found || (await update(store, head, log, reading));
    await log.flush();
    if (isLatest) {
      head.summary.importedFrom = path;
      head.imported = { bytes: reading.bytes, until: reading.until };
      head.sources = reading.sources;
    }
    await log.finishCopy();
  } finally {
    await log.close();
  }
  const events = head.summary.seq - before;
  const outcome = !found ? "created" : events > 0 ? "updated" : "unchanged";
  return { path, outcome, id, events, skipped: reading.skipped, skippedCount: reading.skippedCount };
}
