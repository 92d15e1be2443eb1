import { openJournal } from "@turnwise/core/store";

export function said(text, count = 1) {
  const where = { threadId: "root", turnId: "turn" };
  const info = { agent: "test", cwd: "/project", capabilities: [], configOptions: [], slashCommands: [] };
  const items = Array.from({ length: count }, (_, i) => ({ id: `${i}`, kind: "user", status: "completed", text }));
  return [
    { type: "session.opened", info },
    { type: "turn.started", ...where, origin: "user" },
    ...items.map((item) => ({ type: "item.started", ...where, itemId: item.id, item })),
    { type: "turn.ended", ...where, status: "completed" },
    { type: "session.closed" },
  ];
}

/** Writes events as a session's owner would, numbering them on from what is stored. */
export async function write(store, request, events) {
  const failures = [];
  const journal = await openJournal(
    store,
    { agent: "test", ...request },
    { committed() {}, failed: (e) => failures.push(e) },
  );
  let seq = journal.previous?.seq ?? 0;
  for (const event of events) journal.append({ at: 0, ...event, seq: ++seq });
  await journal.close();
  if (failures.length > 0) throw Object.assign(new Error(), failures[0]);
}
