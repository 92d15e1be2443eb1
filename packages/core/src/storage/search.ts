/** Finds sessions by their words, through the driver's index if it has one, and quotes what was found. */
import type { ListedSession, SessionQuery, StoreDriver } from "./driver.ts";
import { namesOf, parseHead, searchable } from "./head.ts";
import type { Part } from "./parts.ts";
import type { SessionSummary } from "./store.ts";

/** A word that more parts have is common. */
const RARE_PARTS = 256;
/** How many pages' worth of the latest sessions are scanned for common words before the index is read whole. */
const RECENT_PAGES = 4;
const [SNIPPET_BEFORE, SNIPPET_LENGTH] = [40, 160];

/**
 * An index finds a rare word at once, but a common one costs it time for every session. A scan from the latest session
 * is the opposite, since it stops when the page is full. So each is used for what it does well.
 */
export async function findSessions(driver: StoreDriver, query: SessionQuery): Promise<ListedSession[]> {
  const [longest] = query.words;
  if (!driver.search || longest === undefined) return driver.list(query);
  for (const word of query.words) {
    const ids = await driver.search(word, RARE_PARTS);
    if (ids?.length === 0) return [];
    if (ids) return driver.list({ ...query, ids, words: query.words.filter((other) => other !== word) });
  }
  const limit = query.limit * RECENT_PAGES;
  const recent = await driver.list({ ...query, words: [], snippetWord: undefined, limit });
  const found = await driver.list({ ...query, ids: recent.map((row) => parseHead(row).summary.id) });
  if (found.length === query.limit || recent.length < limit) return found;
  const ids = await driver.search(longest, Number.MAX_SAFE_INTEGER - 1);
  return driver.list({ ...query, ids, words: ids ? query.words.slice(1) : query.words });
}

/** A line of `text` around `word`, if that is in it. */
function quote(text: string, word: string): string | undefined {
  const lower = searchable(text);
  const index = lower.indexOf(word);
  if (index < 0) return undefined;
  // U+0130 is the one character whose lower case is longer.
  let at = index;
  for (const dotted of text.matchAll(/\u0130/g)) if (dotted.index < at) at--;
  const start = Math.max(at - SNIPPET_BEFORE, 0);
  const end = start + Math.max(SNIPPET_LENGTH, SNIPPET_BEFORE + word.length);
  const line = text
    .slice(start, end)
    .replace(/^\p{Cs}|\p{Cs}$/gu, "")
    .replace(/\s+/g, " ")
    .trim();
  return `${start > 0 ? "…" : ""}${line}${end < text.length ? "…" : ""}`;
}

/** Quotes the message that the driver found, or else the title, folder, id, agent or first prompt. */
export function snippetOf(summary: SessionSummary, data: string | undefined, word: string): string | undefined {
  const part: Part | undefined = data === undefined ? undefined : JSON.parse(data);
  const message = part?.kind === "item" && "text" in part.item ? part.item.text : undefined;
  const texts = [message, ...namesOf(summary), summary.preview];
  return texts.map((text = "") => quote(text, word)).find((line) => line !== undefined);
}
