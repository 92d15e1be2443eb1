import { existsSync } from "node:fs";
import { TurnwiseError } from "@turnwise/core";
import type { SessionSummary, Store, StoreOptions } from "@turnwise/core/store";
import type { StoreFlags } from "./flags.ts";
import { oneLine } from "./view/text.ts";

const SCHEME = /^([a-z][\w+.-]+):\/\//i;

/** Opens the store that `--store` names, and closes it when `use` is done. */
export async function withStore<Result>(
  flags: StoreFlags & StoreOptions,
  use: (store: Store) => Promise<Result>,
): Promise<Result> {
  const store = await openStore(flags);
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

/** Like `withStore`, for a command that adds nothing: a mistyped path is pointed out, and no file is made there. */
export function withExistingStore<Result>(flags: StoreFlags, use: (store: Store) => Promise<Result>): Promise<Result> {
  const { store: place } = flags;
  if (typeof place !== "string" || place === "" || SCHEME.test(place) || existsSync(place))
    return withStore(flags, use);
  process.stderr.write(`turnwise: warning: there is no store at ${oneLine(place, 1000)}\n`);
  return withStore({ store: ":memory:" }, use);
}

/** A terminal gets one line that is rewritten, and a log a line for each tenth. */
function migrationProgress(): StoreOptions["onMigrate"] {
  const { stderr } = process;
  let shown = -1;
  return ({ done, total }) => {
    const percent = done === total ? 100 : Math.floor((100 * done) / total);
    const step = stderr.isTTY ? percent : Math.floor(percent / 10);
    if (step === shown) return;
    shown = step;
    stderr.write(`turnwise: upgrading the store: ${percent}%${stderr.isTTY && percent < 100 ? "\r" : "\n"}`);
  };
}

export async function openStore({ store, owner }: StoreFlags & StoreOptions): Promise<Store> {
  const place = typeof store === "string" && store !== "" ? store : undefined;
  const options = { owner, onMigrate: migrationProgress() };
  const scheme = SCHEME.exec(place ?? "")?.[1];
  if (place === undefined || scheme === undefined) {
    return (await import("@turnwise/store-sqlite")).openSqliteStore({ path: place, ...options });
  }
  if (/^postgres(ql)?$/.test(scheme))
    return (await import("@turnwise/store-postgres")).openPostgresStore({ url: place, ...options });
  throw new TurnwiseError(
    "invalid_argument",
    `--store takes a file's path or a postgres:// URL, not a ${scheme}:// one.`,
  );
}

/** The sessions that `options` select, the last updated first. */
export async function* listAll(
  store: Store,
  options: { search?: string; agent?: string },
): AsyncGenerator<SessionSummary> {
  let cursor: string | undefined;
  do {
    const list = await store.list({ ...options, cursor, limit: 200 });
    yield* list.sessions;
    cursor = list.next;
  } while (cursor !== undefined);
}

/** The session with this id, or the only one whose id, or whose agent's own id for it, starts so. */
export async function findSession(store: Store, id: string): Promise<SessionSummary> {
  const exact = await store.get(id);
  if (exact) return exact;
  const byId: SessionSummary[] = [];
  const byAgentsId: SessionSummary[] = [];
  for await (const session of id === "" ? [] : listAll(store, {})) {
    if (session.id.startsWith(id) && byId.push(session) > 1) break;
    if (session.agentSessionId?.startsWith(id)) byAgentsId.push(session);
  }
  const [first, second] = byId.length > 0 ? byId : byAgentsId;
  if (first && second) throw new TurnwiseError("invalid_argument", `"${id}" could mean ${first.id} or ${second.id}.`);
  if (first) return first;
  throw new TurnwiseError("not_found", `There is no session "${id}". \`turnwise sessions\` lists them.`);
}
