import { TurnwiseError } from "../model/errors.ts";
import type { SessionQuery, StoreDriver } from "./driver.ts";
import { escaped, parseHead, recencyOf, searchable } from "./head.ts";
import { END } from "./parts.ts";
import { type Found, recoverToRead } from "./recovery.ts";
import type { ListOptions, SessionList } from "./store.ts";

const MAX_LIMIT = 1000;
const MAX_WORDS = 32;

export function checkLimit(limit: number): void {
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_LIMIT) return;
  throw new TurnwiseError("invalid_argument", `The limit must be a whole number from 1 to ${MAX_LIMIT}, not ${limit}.`);
}

export function checkCursor(cursor: string, form: RegExp): void {
  if (cursor === END || form.test(cursor)) return;
  throw new TurnwiseError("invalid_argument", `${JSON.stringify(cursor)} is not a cursor that this store gave.`);
}

async function find(driver: StoreDriver, query: SessionQuery): Promise<Found[]> {
  return (await driver.list(query)).map((row) => ({ head: parseHead(row), revision: row.revision }));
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

export async function listSessions(driver: StoreDriver, options: ListOptions): Promise<SessionList> {
  const { search = "", limit = 50, cursor = END } = options;
  checkLimit(limit);
  checkCursor(cursor, /^[0-9a-z]{9}-[0-9a-f-]{36}$/);
  const words = [...new Set(searchable(search).match(/\S+/g))];
  if (words.length > MAX_WORDS) {
    throw new TurnwiseError("limit_exceeded", `A search takes up to ${MAX_WORDS} words, and this has ${words.length}.`);
  }
  const query: SessionQuery = { words, before: cursor, limit: limit + 1 };
  for (const field of ["agent", "agentSessionId", "cwd", "status"] as const) {
    if (options[field] !== undefined) query[field] = escaped(options[field]);
  }
  if (options.status !== undefined) await recoverOpenSessions(driver);

  const found = await find(driver, query);
  const last = found.length > limit ? found[limit - 1] : undefined;
  const settled = await Promise.all(found.slice(0, limit).map((each) => recoverToRead(driver, each)));
  return {
    sessions: settled.flatMap((each) => each?.head.summary ?? []),
    ...(last && { next: recencyOf(last.head.summary) }),
  };
}
