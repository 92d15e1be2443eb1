/** What the machine remembers in order to keep its rules. Content lives in the state, not here. */
import type { Failure } from "../model/errors.ts";
import type { EndStatus, Item, ItemOf, ItemStatus } from "../model/item.ts";
import type { Answer, Outcome, Request } from "../model/request.ts";
import type { Turn, TurnDetail, TurnEnd, Usage } from "../model/thread.ts";
import type { ShellOutput } from "./shell/output.ts";

export class ThreadRecord {
  last: TurnRecord | undefined;
  turnCount = 0;
  /** By the adapter's name for them. */
  readonly turns = new Map<string, TurnRecord>();
  /** The model calls that were counted, by id. */
  readonly calls = new Map<string, { turn: TurnRecord; usage: Usage }>();
  readonly depth: number;

  constructor(
    readonly id: string,
    readonly owner?: ItemRecord,
  ) {
    this.depth = owner ? owner.turn.thread.depth + 1 : 0;
  }

  get running(): TurnRecord | undefined {
    return this.last?.status === "running" ? this.last : undefined;
  }
}

export class TurnRecord {
  status: Turn["status"] = "running";
  named = false;
  /** The end that was reported, while a foreground child's hold delays it. */
  ending: TurnEnd | undefined;
  cancelled = false;
  rewound = false;
  first: ItemRecord | undefined;
  last: ItemRecord | undefined;
  readonly running = new Set<ItemRecord>();
  /** How many of its foreground items have a hold. */
  holds = 0;
  readonly detail: TurnDetail = {};
  hasTotalUsage = false;
  /** The model that all usage so far belongs to, until `usageByModel` is needed. */
  soleModel: string | undefined;
  usageByModel: Map<string, Usage> | undefined;
  /** The runtime stopped the turn, which ends as failed whatever the agent says. */
  failure: Failure | undefined;
  /** Called in place of completing the turn, whose answer the runtime must check first. */
  check: (() => void) | undefined;
  awaitsCheck = false;
  /** If the agent was asked again: one record for each of its turns, all with the same id. */
  attempts: TurnRecord[] | undefined;

  constructor(
    readonly id: string,
    readonly thread: ThreadRecord,
  ) {}
}

export interface Feed {
  readonly path: string;
  readonly item: ItemRecord;
  /** While a drain is under way: when a replay treats the file as quiet. */
  quietAt: number | undefined;
}

export interface Hold {
  readonly expiresAt: number;
  /** Whether it delays the end of the item's turn. */
  readonly foreground: boolean;
  until: string | undefined;
}

export class ItemRecord {
  status: ItemStatus = "running";
  next: ItemRecord | undefined;
  background = false;
  /** It became background work by outliving its turn, whatever the adapter says. */
  outlived = false;
  untracked = false;
  /** It runs, and the agent will report its end. */
  awaited = false;
  /** The end that the agent reported. */
  reported: EndStatus | undefined;
  survived = false;
  denied = false;
  /** Its `error` is the app's own reason, which the agent's wording doesn't replace. */
  keepsError = false;
  cancelled = false;
  exit: { code: number; rank: number } | undefined;
  stdout: ShellOutput | undefined;
  stderr: ShellOutput | undefined;
  child: ThreadRecord | undefined;
  feeds: Feed[] | undefined;
  markers: Set<string> | undefined;
  hold: Hold | undefined;

  constructor(
    readonly id: string,
    /** The adapter's id for it. */
    readonly key: string,
    readonly kind: Item["kind"],
    readonly turn: TurnRecord,
  ) {}
}

/** What the end of a request means for its item. */
export interface Resolution {
  outcome: Outcome;
  verdict?: Item["verdict"];
  questions?: ItemOf<"tool">["questions"];
}

/** What the app said beside its choice. `recorded` asks for a verdict on the item even with no reason or user. */
export type AnswerDetails = Pick<Answer, "message" | "answers" | "user"> & { recorded?: boolean };

export interface RequestRecord {
  readonly key: string;
  readonly id: string;
  itemKey: string | undefined;
  /** The turn whose end makes the request moot. */
  turn: TurnRecord | undefined;
  /** While it waits. Its input may be large, so it is not kept after that. */
  request?: Request;
  details?: AnswerDetails;
  resolution?: Resolution;
}

export function isRewound(turn: TurnRecord): boolean {
  return turn.thread.owner ? isRewound(turn.thread.owner.turn) : turn.rewound;
}

/** A rewound item is gone, as far as any fact is concerned. */
export function unlessRewound(item: ItemRecord | undefined): ItemRecord | undefined {
  return item && isRewound(item.turn) ? undefined : item;
}
