import type { Row } from "@turnwise/core/adapter";

/** Rows that are not entries of the tree. */
const HEADERS = new Set<unknown>(["session", "title"]);

/** Whether a row is a side call's usage. It is filed under the entry at which the call began, so it is never the leaf. */
export function isUsage({ type }: Row): boolean {
  return type === "model_usage" || type === "usage";
}

/**
 * The numbers of the rows on a session's live branch, which runs from the last entry back to a root. A rewind leaves
 * the abandoned entries in the file. Only ids and numbers are held.
 */
export async function liveBranch(rows: AsyncIterable<Row>): Promise<Set<number>> {
  const numbers = new Map<unknown, number>();
  const parents: number[] = [];
  let previous = -1;
  let leaf = -1;
  for await (const { type, id, parentId } of rows) {
    const number = parents.length;
    // The first format has no parents, and a parent's line may be corrupt. Either way, the entry before stands in.
    parents.push(parentId === null ? -1 : (numbers.get(parentId) ?? previous));
    if (HEADERS.has(type) || (id === undefined && numbers.size > 0)) continue;
    if (typeof id === "string") numbers.set(id, number);
    previous = number;
    if (!isUsage({ type })) leaf = number;
  }
  const live = new Set<number>();
  for (let number = leaf; number >= 0; number = parents[number] ?? -1) live.add(number);
  return live;
}
