import { basename } from "node:path";
import {
  type ImportContext,
  type Importer,
  numberOf,
  type Row,
  stringOf,
  type TranscriptIdentity,
} from "@turnwise/core/adapter";
import { SUPPORTED } from "../capabilities.ts";
import { Conversation } from "../conversation/conversation.ts";
import { labelOf } from "../values.ts";
import { Branch } from "./branch.ts";
import { agentIdOfFile, ChildFiles } from "./child-files.ts";
import { History } from "./history.ts";
import { Work } from "./work.ts";

const SESSION_FILE = /^([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl$/i;
/** Rows that can fill the start of a file before the first message. */
const PREAMBLE = new Set(["summary", "file-history-snapshot", "queue-operation", "permission-mode", "ai-title"]);
/** The fields that name a conversation. A later entry outranks an earlier one. */
const TITLES = ["summary", "aiTitle", "customTitle"];

const isChained = (row: Row): boolean =>
  typeof row.sessionId === "string" && typeof row.uuid === "string" && "parentUuid" in row;

/** Claude Code resumes by the file's name. A fork's first rows can carry the id of the session that it came from. */
const idOfFile = (path: string): string | undefined => SESSION_FILE.exec(basename(path))?.[1];

function identify(rows: Row[], path: string): TranscriptIdentity | undefined {
  const chained = rows.filter(isChained);
  const known = chained.length > 0 || (rows.length > 0 && rows.every((row) => PREAMBLE.has(labelOf(row.type))));
  const id = idOfFile(path) ?? stringOf(chained.at(-1)?.sessionId);
  if (!known || id === undefined) return undefined;
  const cwd = chained.map((row) => stringOf(row.cwd)).find(Boolean) ?? "";
  const child = chained.length > 0 && chained.every((row) => row.isSidechain) && idOfFile(path) === undefined;
  return child ? { id: `${id}/${agentIdOfFile(path) ?? basename(path)}`, cwd, child } : { id, cwd };
}

async function read(context: ImportContext): Promise<void> {
  const branch = await Branch.of(context.rows(context.path));
  const id = idOfFile(context.path) ?? branch.session;
  const conversation = new Conversation((fact) => context.report(fact));
  const files = await ChildFiles.of(context, id ?? "");
  const work = new Work(context, conversation, files);
  const history = new History(conversation, work, await files.compactions());
  const titles: (string | undefined)[] = [];
  let agentVersion: string | undefined;
  let cwd: string | undefined;
  let costUsd: number | undefined;

  context.report({ type: "info", agentSessionId: id, resumeToken: id });
  for await (const row of context.rows(context.path)) {
    if (typeof row.uuid === "string") {
      if (cwd === undefined && typeof row.cwd === "string") {
        cwd = row.cwd;
        context.report({ type: "info", cwd });
      }
      agentVersion = stringOf(row.version) ?? agentVersion;
      if (row.isSidechain) await work.inline(row);
      else if (branch.take(row)) await history.read(row);
    } else if (row.type === "cost-state") costUsd = numberOf(row.totalCostUSD);
    else if (row.type !== "summary" || branch.has(row.leafUuid)) {
      for (const [rank, field] of TITLES.entries()) titles[rank] = stringOf(row[field]) ?? titles[rank];
    }
  }
  await history.endTurn();
  await work.close();
  context.report({ type: "info", agentVersion, costUsd, title: titles.findLast(Boolean) });
}

/** Reads the transcripts that Claude Code keeps under `~/.claude/projects`, each with its subagents. */
export const claudeImporter: Importer = { contract: 1, name: "claude", capabilities: SUPPORTED, identify, read };
