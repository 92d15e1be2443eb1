/**
 * `tsx test-fixtures/stores/write.ts v2` keeps a database of each store as the present code writes it. Run it for a
 * release that changes the format, and never change an earlier folder. It needs PostgreSQL and `pg_dump`.
 */
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { claudeImporter } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { createPlayer, parseRecording, type SessionEvent, SessionState } from "@turnwise/core";
import { readTranscript } from "@turnwise/core/node";
import { importTranscript, type JournalRequest, openJournal, type Store } from "@turnwise/core/store";
import { openPostgresStore } from "@turnwise/store-postgres";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { randomEvents, startPostgres } from "@turnwise/testkit/stores";

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

function recorded(name: string): SessionEvent[] {
  const { header, frames } = parseRecording(readFileSync(here(`../recordings/codex/${name}.jsonl`), "utf8"));
  const events: SessionEvent[] = [];
  const player = createPlayer(codex(), header, { onEvent: (event) => events.push(event) });
  for (const frame of frames) player.push(frame);
  return events;
}

/** Commits the events one by one, which leaves the rows of running items behind the log. */
async function run(store: Store, request: JournalRequest, events: SessionEvent[]): Promise<void> {
  let wake = (): void => {};
  const journal = await openJournal(store, request, { committed: () => wake(), failed: console.error });
  for (const event of events) {
    await new Promise<void>((resolve) => {
      wake = resolve;
      journal.append(event);
    });
  }
  if (events.at(-1)?.type === "session.closed") await journal.close();
}

function expectation(id: string, events: SessionEvent[], more: object = {}): object {
  const state = new SessionState();
  for (const event of events) state.apply(event);
  const { agent, cwd } = state.info;
  return { id, summary: { agent, cwd, turns: state.thread()?.turns.length, ...more }, events, snapshot: state.snapshot() };
}

async function fill(store: Store, transcripts: string): Promise<object[]> {
  const ran = recorded("rewind-compact");
  await run(store, { id: "ran", agent: "codex" }, ran);
  const { seq, at } = ran.at(-1) as SessionEvent;
  const { info } = await store.snapshot("ran");
  const labels = { user: "user-1", metadata: { team: "search" } };
  const more: SessionEvent[] = [
    { type: "session.opened", info: { ...info, ...labels }, seq: seq + 1, at },
    { type: "session.closed", seq: seq + 2, at },
  ];
  await run(store, { id: "fork", agent: "codex", reopen: "ran", fork: true }, more);

  const random = randomEvents(3);
  const crashed = Array.from({ length: 300 }, () => random.next().value);
  await run(store, { id: "crashed", agent: "test" }, crashed);

  const result = (await importTranscript(store, [claudeImporter], transcripts)).find((each) => "id" in each);
  if (!result) throw new Error(`${transcripts} holds no transcript.`);
  const { id, path } = result;
  const imported: SessionEvent[] = [];
  await readTranscript([claudeImporter], path, { onEvent: (event) => imported.push(event) });
  await store.close();
  return [
    expectation("ran", ran),
    expectation("fork", [...ran, ...more], { forkedFrom: "ran", ...labels }),
    expectation("crashed", crashed),
    expectation(id, imported, { importedFrom: path, resumable: true }),
  ];
}

async function main(version = ""): Promise<void> {
  const folder = here(version);
  mkdirSync(folder);
  const [scratch, postgres] = [mkdtempSync(join(tmpdir(), "turnwise-")), await startPostgres()];
  const [transcripts, path, owner] = [join(scratch, "transcripts"), join(scratch, "sessions.db"), "example:1"];
  cpSync(here("../transcripts/claude/subagent-foreground"), transcripts, { recursive: true });

  const expected = await fill(await openSqliteStore({ path, owner }), transcripts);
  writeFileSync(join(folder, "expected.json"), `${JSON.stringify(expected)}\n`);
  copyFileSync(path, join(folder, "sessions.db"));

  await fill(await openPostgresStore({ url: postgres.url, owner }), transcripts);
  const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", postgres.url], { encoding: "utf8", maxBuffer: 2 ** 26 });
  // Lines that only psql, or only some versions of the server, understand.
  writeFileSync(join(folder, "postgres.sql"), dump.replace(/^(\\(un)?restrict |SET transaction_timeout).*\n/gm, ""));
  await postgres.stop();
  rmSync(scratch, { recursive: true });
}

void main(process.argv[2]);
