/** `sessions`, `show`, `export` and `rm`. */
import { writeFile } from "node:fs/promises";
import { SessionState, TurnwiseError } from "@turnwise/core";
import type { SessionSummary, Store } from "@turnwise/core/store";
import { EXIT } from "../exit.ts";
import type { OutputFlags, StoreFlags } from "../flags.ts";
import { abortable } from "../signals.ts";
import { findSession, listAll, withExistingStore } from "../store.ts";
import { printFinal, printJson, watch } from "../view/output.ts";
import { jsonLine, oneLine, table } from "../view/text.ts";
import { printTree } from "../view/tree.ts";

function rowOf({ id, agent, updatedAt, turns, status, idle, error, title, preview }: SessionSummary): string[] {
  const state = status === "open" ? (idle ? "idle" : "working") : (error?.code ?? "closed");
  // This locale writes dates as year, month, day.
  const updated = new Date(updatedAt).toLocaleString("sv").slice(0, 16);
  return [id, agent, updated, String(turns), state]
    .map((cell) => oneLine(cell))
    .concat(oneLine(title ?? preview ?? "", 60));
}

/** What a search found stands below a session's row, unless the row shows it. */
function sessionTable(sessions: SessionSummary[]): string {
  const header = ["ID", "AGENT", "UPDATED", "TURNS", "STATE", "TITLE"];
  const lines = table([header, ...sessions.map(rowOf)]).split(/(?<=\n)/);
  const withSnippet = (line: string, index: number): string => {
    const snippet = oneLine(sessions[index - 1]?.snippet ?? "");
    return line.includes(snippet) ? line : `${line}  ${snippet}\n`;
  };
  return lines.map(withSnippet).join("");
}

export function sessions(
  words: string[],
  flags: StoreFlags & { agent?: string; limit: number; json?: boolean },
): Promise<number> {
  return withExistingStore(flags, async (store) => {
    const found: SessionSummary[] = [];
    const query = { search: words.join(" ") || undefined, agent: flags.agent };
    for await (const session of listAll(store, query)) if (found.push(session) > flags.limit) break;
    const shown = found.slice(0, flags.limit);
    if (flags.json) process.stdout.write(jsonLine(shown));
    else if (shown.length > 0) process.stdout.write(sessionTable(shown));
    else
      process.stderr.write(
        query.search || query.agent ? "No session matches.\n" : "No sessions yet. `run` and `import` store some.\n",
      );
    if (found.length > shown.length) process.stderr.write("There are more: raise --limit, or search.\n");
    return EXIT.success;
  });
}

async function follow(store: Store, id: string, flags: OutputFlags, signal: AbortSignal): Promise<void> {
  const state = new SessionState({ snapshot: await store.snapshot(id) });
  const view = await watch(state, flags);
  if (!flags.json && !process.stdout.isTTY) printTree(state);
  try {
    for await (const event of store.follow(id, { after: state.seq, signal })) state.apply(event);
  } finally {
    view.close();
  }
}

export function show(given: string, flags: StoreFlags & OutputFlags & { follow?: boolean }): Promise<number> {
  return withExistingStore(flags, async (store) => {
    const { id } = await findSession(store, given);
    if (flags.events) for await (const event of flags.follow ? store.follow(id) : store.events(id)) printJson(event);
    else if (flags.follow) await abortable((signal) => follow(store, id, flags, signal));
    else printFinal(new SessionState({ snapshot: await store.snapshot(id) }), flags);
    return EXIT.success;
  });
}

export function exportSession(
  given: string,
  flags: StoreFlags & { format?: string; output?: string },
): Promise<number> {
  const { output, format = /\.(md|markdown)$/i.test(output ?? "") ? "markdown" : "json" } = flags;
  return withExistingStore(flags, async (store) => {
    const snapshot = await store.snapshot((await findSession(store, given)).id);
    const text = format === "json" ? jsonLine(snapshot) : (await import("@turnwise/markdown")).toMarkdown(snapshot);
    if (output === undefined) process.stdout.write(text);
    else {
      await writeFile(output, text).catch((cause: Error) => {
        throw new TurnwiseError("invalid_argument", `Can't write ${output}: ${cause.message}`, { cause });
      });
    }
    return EXIT.success;
  });
}

export function remove(ids: string[], flags: StoreFlags): Promise<number> {
  return withExistingStore(flags, async (store) => {
    // All are checked first, so that one mistyped id deletes nothing.
    const found = await Promise.all(ids.map((id) => findSession(store, id)));
    const running = found.find(({ owner }) => owner);
    if (running) throw new TurnwiseError("conflict", `Session "${running.id}" is running in ${running.owner?.name}.`);
    (await import("@turnwise/workspace")).freeCheckpointsOnDelete(store);
    for (const id of new Set(found.map((session) => session.id))) {
      await store.delete(id);
      process.stdout.write(`Deleted ${oneLine(id)}\n`);
    }
    return EXIT.success;
  });
}
