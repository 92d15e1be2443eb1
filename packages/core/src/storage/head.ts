/** A session's own row. With `parts.ts`, this is the stored format: a field may be added, and none changed. */
import { createHash, randomUUID } from "node:crypto";
import { TurnwiseError } from "../model/errors.ts";
import type { SessionRow } from "./driver.ts";
import type { SessionSummary } from "./store.ts";

const FORMAT = 2;
const MAX_ID_LENGTH = 200;
const MAX_TIME = 36 ** 9 - 1;

export interface Head {
  format: number;
  summary: SessionSummary;
  /** The token of the owner's lease. */
  lease?: string;
  /** The session has no event yet, or is a fork still being copied. If its owner goes, so does it. */
  draft?: boolean;
  /** The parts hold every event up to this one. Of later events they may lack only changes to an item's fields. */
  settled: number;
  /** How many diagnostics there have been. */
  diagnostics: number;
  /** The root thread's last turn. */
  lastTurnId?: string;
  /** A fork's resume token, for as long as it is still that of the original. */
  borrowedToken?: string;
  /** An import wrote last, and not a live run. */
  importing?: boolean;
  /** The size of the transcript at the last complete import, and the last time in it. */
  imported?: { bytes: number; until: number };
  /** What that import read, unless the session has run since. */
  sources?: Source[];
  /** When a live run last rewound. The transcript may go on showing those turns. */
  rewoundAt?: number;
}

/** A file, or the list of a folder, with a mark that changes when it does. */
export type Source = [kind: "file" | "folder" | "tree", path: string, mark: string];

/** An id is shown in terminals and put in URLs and columns, so it is short, and plain text. */
export function isSessionId(id: unknown): id is string {
  return typeof id === "string" && id.length > 0 && id.length <= MAX_ID_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(id);
}

export function notFound(id: string): TurnwiseError {
  return new TurnwiseError("not_found", `No session is stored as ${JSON.stringify(id)}.`);
}

export function newHead(id: string, agent: string): Head {
  if (!isSessionId(id)) {
    const rule = `A session's id is 1 to ${MAX_ID_LENGTH} characters, none of them a control character`;
    throw new TurnwiseError("invalid_argument", `${rule}, which ${JSON.stringify(id)} is not.`);
  }
  const now = Date.now();
  const summary: SessionSummary = {
    id,
    logId: randomUUID(),
    agent,
    cwd: "",
    status: "open",
    idle: true,
    resumable: false,
    createdAt: now,
    updatedAt: now,
    seq: 0,
    turns: 0,
    items: 0,
    pendingRequests: 0,
    bytes: 0,
  };
  return { format: FORMAT, summary, draft: true, settled: 0, diagnostics: 0 };
}

export function parseHead({ data }: Pick<SessionRow, "data">): Head {
  const head: Head = JSON.parse(data);
  if (head.format <= FORMAT) return head;
  const formats = `format ${head.format}, and this one reads up to ${FORMAT}`;
  throw new TurnwiseError("unsupported", `A newer turnwise stored this session (in ${formats}). Upgrade to read it.`);
}

/** Text as every database can keep it: JSON's escapes stand for NULs and lone surrogates. Substrings stay substrings. */
export function escaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** Text in the form that searches compare. A sigma's lower case depends on where its word ends, which a search can't know. */
export function searchable(text: string): string {
  return text.toLowerCase().replace(/[\0ς]|\p{Cs}/gu, (char) => (char === "ς" ? "σ" : "\ufffd"));
}

/** The distinct words of a text. A searched word holds no space, so it is in these just when it is in the text. */
export function wordsOf(text: string): string[] {
  return [...new Set(searchable(text).match(/\S+/g))];
}

/** What a search finds a session by, apart from its messages. */
export function namesOf({ id, title, cwd, agent }: SessionSummary): string[] {
  return [title ?? "", cwd, id, agent];
}

/** Hashed, since an index limits the length of an entry. */
export function labelsOf({ user, metadata = {} }: Pick<SessionSummary, "user" | "metadata">): string[] {
  const labels = [...(user === undefined ? [] : [[user]]), ...Object.entries(metadata)];
  return labels.map((label) => createHash("sha256").update(JSON.stringify(label)).digest("base64url").slice(0, 22));
}

export function recencyOf({ updatedAt, logId }: SessionSummary): string {
  const time = Math.min(Math.max(Math.floor(updatedAt) || 0, 0), MAX_TIME);
  return `${time.toString(36).padStart(9, "0")}-${logId}`;
}

export function rowOf(head: Head): SessionRow {
  const { id, agent, agentSessionId = "", cwd, status } = head.summary;
  return {
    id,
    revision: randomUUID(),
    recency: recencyOf(head.summary),
    agent: escaped(agent),
    agentSessionId: escaped(agentSessionId),
    cwd: escaped(cwd),
    status,
    search: searchable(namesOf(head.summary).join(" ")),
    labels: labelsOf(head.summary),
    data: JSON.stringify({ ...head, format: FORMAT }),
  };
}
