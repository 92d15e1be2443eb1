import { itemId, type Place, type Report } from "./report.ts";
import { Meter } from "./usage.ts";

/** An item that has started and whose end Codex has not reported. */
export interface OpenItem {
  readonly type: string;
  /** A command's process. Codex names none for a command that needs an approval, even once it runs. */
  processId?: string | undefined;
  approved?: boolean;
  /** An MCP call's item holds an answered form. */
  hasForm?: boolean;
  /** The command is to be ended once its process is known. */
  endWhenListed?: boolean;
  background?: boolean;
  /** The host has asked Codex to kill the command. */
  stopped?: boolean;
  /** An MCP call's server and tool. */
  call?: { server: string; tool: string };
  /** A plan's text so far, and how much of it has been reported. */
  draft?: { text: string; shown: number };
  /** Which of a reasoning item's two streams is shown, and its latest part. */
  part?: { stream: string; index: unknown };
}

/** Whether this is a command that has a process. */
export function isRunning({ type, processId, approved }: OpenItem): boolean {
  return type === "commandExecution" && (processId !== undefined || approved === true);
}

/** One of Codex's threads: the root, or a spawned agent. */
export class Thread {
  readonly id: string;
  /** The subagent item that owns this thread. */
  readonly item: string | undefined;
  readonly meter = new Meter();
  readonly open = new Map<string, OpenItem>();
  /** The calls that go on in another item than the one that a policy saw, and that item. */
  readonly renamed = new Map<string, string>();
  readonly parent: Thread | undefined;
  /** The children that run. */
  readonly busy = new Set<Thread>();
  /** Codex's id of the turn in progress. */
  turn: string | undefined;
  /** The name of a child's latest run. The first is named before Codex gives its turn an id. */
  run: string | undefined;
  /** The first run has been announced, and its turn has not started. */
  starting = false;
  background = false;
  /** The model that a child was spawned with, or that the root's latest turn began with. */
  model: string | undefined;
  /** The model that answers in the turn in progress, instead of the one that was asked. */
  rerouted: string | undefined;
  /** The last message of the turn in progress. */
  said: string | undefined;
  /** A model call has ended, with all its tool calls, and the next has shown nothing yet. */
  betweenCalls = false;
  /** The token total includes earlier turns, and no model call has shown anything since they were loaded. */
  inherited = false;
  /** The host has asked to interrupt the turn in progress. */
  cancelled = false;
  /** The `stop` commands that wait for this run to end. Empty where an ancestor is the one being stopped. */
  stops: string[] | undefined;
  readonly #places = new Map<string, Place>();
  /** The running turn, or else the last. */
  readonly latest: Place;

  constructor(id: string, parent?: Thread, item?: string) {
    this.id = id;
    this.parent = parent;
    this.item = item;
    this.latest = { thread: item, turn: undefined };
  }

  /** Says which turn of the model holds the items of Codex's turn. */
  name(turnId: string, turn: string | undefined): Place {
    const place = { thread: this.item, turn };
    this.#places.set(turnId, place);
    return place;
  }

  itemId(turnId: string, own: string): string {
    const id = itemId(turnId, own);
    return this.renamed.size > 0 ? (this.renamed.get(id) ?? id) : id;
  }

  knows(turnId: string): boolean {
    return this.#places.has(turnId);
  }

  place(turnId: string): Place {
    return this.#places.get(turnId) ?? this.latest;
  }

  /** A spawned agent runs on whatever becomes of the turn that spawned it. */
  detachChildren(report: Report): void {
    for (const child of this.busy) {
      if (child.background || child.item === undefined) continue;
      child.background = true;
      report({ type: "item", kind: "subagent", id: child.item, background: true });
    }
  }

  /** The model has moved on, so the processes that still run are background work. */
  detachCommands(report: Report): void {
    for (const [id, item] of this.open) {
      if (item.background || !isRunning(item)) continue;
      item.background = true;
      report({ type: "item", kind: "command", id, background: true });
    }
  }
}
