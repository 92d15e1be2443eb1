import type { FileChange } from "@turnwise/core";
import { diffOfHunks } from "@turnwise/core/adapter";
import { changeOf } from "./changes.ts";
import { readChanges, type WireChange } from "./item-wire.ts";
import { type FileTexts, LOCAL, readFileTexts } from "./local-messages.ts";
import { endStatus, type Report, wordOf } from "./report.ts";
import type { Call, Params, Rpc } from "./rpc.ts";
import type { Settings } from "./settings.ts";
import type { Thread } from "./thread.ts";
import { readTurnDiff } from "./wire.ts";

interface Parts {
  report: Report;
  rpc: Rpc;
  settings: Settings;
}

interface Patch {
  changes: WireChange[];
  /** The files as they were before the patch, where that is certain. */
  before?: FileTexts;
  /** The files as they were read when the item started. Only an approval shows that the patch had not been applied. */
  read?: FileTexts;
  /** Set while they are being read, with the approval that waits for them. */
  reading?: { approval?: () => void };
}

/** The patches of one turn. */
interface TurnPatches {
  /** The files that they left, with the text of each that one wrote whole. */
  readonly left: FileTexts;
  /** The items that may have replaced a file, until the turn's diff tells. */
  readonly unsure: Map<string, { changes: FileChange[]; paths: string[] }>;
}

/** The hunks in a turn's diff for a file that was there before the turn. Its paths are relative to the repository. */
function hunksFor(path: string, turnDiff: string): string | undefined {
  const sections = [...turnDiff.matchAll(/^--- (?:a\/.*|\/dev\/null)\n\+\+\+ b\/(.*)\n(?=@@)/gm)];
  const named = sections.filter(([, name = ""]) => path === name || path.replaceAll("\\", "/").endsWith(`/${name}`));
  const [section] = named.sort((a, b) => (b[1]?.length ?? 0) - (a[1]?.length ?? 0));
  if (!section?.[0].startsWith("--- a/")) return undefined;
  const start = section.index + section[0].length;
  const end = turnDiff.indexOf("\ndiff --git ", start);
  return turnDiff.slice(start, end < 0 ? undefined : end + 1);
}

/**
 * The items of patches. Codex calls a file new even where it replaces one. Before an approval the file itself shows
 * that, and otherwise the diff of the whole turn, which follows the item.
 */
export class FileChanges {
  readonly #parts: Parts;
  readonly #patches = new Map<string, Patch>();
  readonly #turns = new Map<Thread, TurnPatches>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The changes of an item that has not ended. */
  of(id: string): FileChange[] {
    const patch = this.#patches.get(id);
    return patch?.changes.map((change) => changeOf(change, patch.before)) ?? [];
  }

  /** The policy's hook has read the files. */
  knownBefore(id: string, before: FileTexts): void {
    this.#patches.set(id, { changes: [], before });
  }

  /** Reports the changes that an item or a `patchUpdated` has so far. */
  update(thread: Thread, turnId: string, id: string, holder: unknown): void {
    this.#patches.set(id, { ...this.#patches.get(id), changes: readChanges(holder).changes });
    thread.open.set(id, { type: "fileChange" });
    this.#parts.report({ type: "item", kind: "fileChange", id, ...thread.place(turnId), changes: this.of(id) });
  }

  started(thread: Thread, turnId: string, id: string, item: unknown): void {
    const { rpc, settings } = this.#parts;
    this.update(thread, turnId, id, item);
    const { changes = [], before } = this.#patches.get(id) ?? {};
    const paths = changes.filter(({ kind }) => kind.type === "add").map(({ path }) => path);
    if (paths.length > 0 && !before && settings.mayAsk) rpc.call(LOCAL.readFiles, { item: id, paths });
  }

  readSent({ params }: Call): void {
    const patch = this.#patches.get(wordOf(params.item));
    if (patch) patch.reading = {};
  }

  readEnded({ params }: Call, result: Params): void {
    const patch = this.#patches.get(wordOf(params.item));
    if (!patch) return;
    const approval = patch.reading?.approval;
    patch.reading = undefined;
    try {
      patch.read = readFileTexts(result).files;
    } finally {
      approval?.();
    }
  }

  /** Calls `ask` once the item shows what it would replace. */
  beforeApproval(id: string, ask: () => void): void {
    const patch = this.#patches.get(id);
    if (patch?.reading) {
      patch.reading.approval = () => this.beforeApproval(id, ask);
      return;
    }
    if (patch?.read) {
      patch.before = patch.read;
      this.#parts.report({ type: "item", kind: "fileChange", id, changes: this.of(id) });
    }
    ask();
  }

  completed(thread: Thread, turnId: string, id: string, item: unknown): void {
    const { changes: written, status } = readChanges(item);
    const turn: TurnPatches = this.#turns.get(thread) ?? { left: Object.create(null), unsure: new Map() };
    const before = this.#patches.get(id)?.before;
    const changes = written.map((change) => changeOf(change, before ?? turn.left));
    this.#turns.set(thread, turn);
    this.#patches.delete(id);
    const ended = endStatus(status);
    this.#parts.report({ type: "item", kind: "fileChange", id, ...thread.place(turnId), changes, status: ended });
    if (ended !== "completed") return;
    const paths = changes.filter(({ operation }) => operation === "add").map(({ path }) => path);
    if (!before && paths.length > 0) turn.unsure.set(id, { changes, paths });
    for (const { path, kind, diff } of written) {
      delete turn.left[path];
      if (kind.type !== "delete") turn.left[kind.move_path ?? path] = kind.type === "add" ? diff : null;
    }
  }

  turnDiff(thread: Thread, params: Params): void {
    const unsure = this.#turns.get(thread)?.unsure;
    if (!unsure?.size) return;
    const { diff } = readTurnDiff(params);
    for (const [id, { changes: shown, paths }] of unsure) {
      const changes = shown.map((change): FileChange => {
        const { path } = change;
        const hunks = paths.includes(path) ? hunksFor(path, diff) : undefined;
        return hunks ? { path, operation: "update", diff: diffOfHunks(path, []) + hunks } : change;
      });
      this.#parts.report({ type: "item", kind: "fileChange", id, changes });
    }
    unsure.clear();
  }

  /** Codex has given up this item, or never started it. */
  forget(id: string): void {
    this.#patches.delete(id);
  }

  turnEnded(thread: Thread): void {
    this.#turns.delete(thread);
  }
}
