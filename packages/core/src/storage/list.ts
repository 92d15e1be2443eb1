import { TurnwiseError } from "../model/errors.ts";
import type { ListedSession, SessionQuery, StoreDriver } from "./driver.ts";
import { escaped, labelsOf, parseHead, recencyOf, wordsOf } from "./head.ts";
import { END } from "./parts.ts";
import { type Found, recoverToRead } from "./recovery.ts";
import { findSessions, snippetOf } from "./search.ts";
import type { ListOptions, SessionList, SessionSummary } from "./store.ts";

const MAX_LIMIT = 1000;
const MAX_WORDS = 32;
const MAX_PAIRS = 32;

export function checkLimit(limit: number): void {
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_LIMIT) return;
  throw new TurnwiseError("invalid_argument", `The limit must be a whole number from 1 to ${MAX_LIMIT}, not ${limit}.`);
}

export function checkCursor(cursor: string, form: RegExp): void {
  if (cursor === END || form.test(cursor)) return;
  throw new TurnwiseError("invalid_argument", `${JSON.stringify(cursor)} is not a cursor that this store gave.`);
}

type Listed = Found & Pick<ListedSession, "part">;

async function find(driver: StoreDriver, query: SessionQuery): Promise<Listed[]> {
  const rows = await findSessions(driver, query);
  return rows.map((row) => ({ head: parseHead(row), revision: row.revision, part: row.part }));
}

/** Recovery changes a session's status, so a filter by status is right only after it. */
async function recoverOpenSessions(driver: StoreDriver): Promise<void> {
  for (let before: string | undefined = END; before !== undefined; ) {
    const open: Found[] = await find(driver, { status: "open", words: [], before, limit: MAX_LIMIT });
    await Promise.all(open.map((found) => recoverToRead(driver, found)));
    const last = open[MAX_LIMIT - 1];
    before = last && recencyOf(last.head.summary);
  }
}

function queryOf(options: ListOptions): SessionQuery {
  const { search = "", limit = 50, cursor = END, metadata = {} } = options;
  checkLimit(limit);
  checkCursor(cursor, /^[0-9a-z]{9}-[0-9a-f-]{36}$/);
  const words = wordsOf(search).sort((a, b) => b.length - a.length);
  if (words.length > MAX_WORDS) {
    throw new TurnwiseError("limit_exceeded", `A search takes up to ${MAX_WORDS} words, and this has ${words.length}.`);
  }
  const pairs = Object.keys(metadata).length;
  if (pairs > MAX_PAIRS) {
    throw new TurnwiseError("limit_exceeded", `A list takes up to ${MAX_PAIRS} pairs of metadata, not ${pairs}.`);
  }
  const query: SessionQuery = {
    words,
    labels: labelsOf(options),
    snippetWord: words[0],
    before: cursor,
    limit: limit + 1,
  };
  for (const field of ["agent", "agentSessionId", "cwd", "status"] as const) {
    if (options[field] !== undefined) query[field] = escaped(options[field]);
  }
  return query;
}

function hasLabels(summary: SessionSummary, { user, metadata = {} }: ListOptions): boolean {
  if (user !== undefined && summary.user !== user) return false;
  return Object.entries(metadata).every(([key, value]) => summary.metadata?.[key] === value);
}

export async function listSessions(driver: StoreDriver, options: ListOptions): Promise<SessionList> {
  const query = queryOf(options);
  const limit = query.limit - 1;
  if (options.status !== undefined) await recoverOpenSessions(driver);

  // A driver may ignore the labels, so this reads on until enough sessions have them.
  const found: Listed[] = [];
  for (let before: string | undefined = query.before; before !== undefined && found.length <= limit; ) {
    const rows: Listed[] = await find(driver, { ...query, before });
    found.push(...rows.filter(({ head }) => hasLabels(head.summary, options)));
    const last = rows[query.limit - 1];
    before = last && recencyOf(last.head.summary);
    query.limit = Math.min(query.limit * 2, MAX_LIMIT + 1);
  }

  const last = found.length > limit ? found[limit - 1] : undefined;
  const summaries = found.slice(0, limit).map(async (listed): Promise<SessionSummary[]> => {
    const summary = (await recoverToRead(driver, listed))?.head.summary;
    if (!summary || !hasLabels(summary, options)) return [];
    const snippet = query.snippetWord && snippetOf(summary, listed.part, query.snippetWord);
    return [snippet ? { ...summary, snippet } : summary];
  });
  return { sessions: (await Promise.all(summaries)).flat(), ...(last && { next: recencyOf(last.head.summary) }) };
}
