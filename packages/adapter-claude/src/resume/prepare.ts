import { randomUUID } from "node:crypto";
import type { Turn } from "@turnwise/core";
import { type ConnectContext, type Host, isRecord, parseJson, type Row } from "@turnwise/core/adapter";
import { linesOf } from "@turnwise/core/kit";
import { transcriptOf } from "../live/paths.ts";
import { Branch } from "../transcript/branch.ts";
import { labelOf } from "../values.ts";
import { compare, currentTurns, type Held, type HeldPrompt, heldPromptOf, type Previous } from "./compare.ts";
import type { Findings } from "./findings.ts";

const CHUNK_BYTES = 1024 * 1024;
const SESSION_ID = /^[\w-]+$/;

/**
 * Makes the conversation that Claude Code will resume agree with the one that a stored session shows. Claude Code
 * writes its own fork only at the first prompt, a kill can leave it a prompt ahead, and it resumes from its last
 * compaction even if a rewind undid that. So a fork and a correction are both a copy of the transcript. `undefined`
 * leaves it all to Claude Code; findings with no `session` start afresh.
 */
export async function prepareResume(
  context: ConnectContext,
  projects: string | undefined,
): Promise<Findings | undefined> {
  const { host, previous, cwd } = context;
  const { resume, fork = false } = context.options;
  if (!previous || !projects || resume === undefined || !SESSION_ID.test(resume)) return undefined;
  const realCwd = (await host.realpath(cwd)) ?? cwd;
  const path = await host.realpath(transcriptOf(projects, realCwd, resume));
  const rows = (): AsyncIterable<Row> => rowsOf(host, path);
  const { held, hasMessages, undidCompaction } = await readHeld(rows());
  if (!hasMessages && !stoppedAtOnce(previous)) return undefined;

  const { cutAt, ...findings } = compare(previous, held, fork);
  if (!hasMessages) return findings;
  if (!fork && cutAt === undefined && !undidCompaction) return { ...findings, session: resume };

  const session = randomUUID();
  let copy = "";
  for await (const row of rows()) {
    if (cutAt !== undefined && row.uuid === cutAt) break;
    if (undidCompaction && isRewound(row, held)) continue;
    copy += `${JSON.stringify("sessionId" in row ? { ...row, sessionId: session } : row)}\n`;
  }
  await host.write(transcriptOf(projects, realCwd, session), copy);
  return { ...findings, session };
}

/** Whether the agent can have been stopped before it saved anything. Otherwise a missing transcript was lost. */
function stoppedAtOnce(previous: Previous): boolean {
  const hasWork = ({ status, items }: Turn): boolean =>
    status !== "interrupted" || items.some(({ kind }) => kind !== "user" && kind !== "notice");
  return !currentTurns(previous).some(hasWork);
}

/** Whether a row is on a branch that a rewind left, or names such a row as the conversation's last. */
function isRewound({ uuid, leafUuid, isSidechain }: Row, held: Held): boolean {
  const id = uuid ?? leafUuid;
  return !isSidechain && typeof id === "string" && held.placeOf(id) === undefined;
}

async function readHeld(
  rows: AsyncIterable<Row>,
): Promise<{ held: Held; hasMessages: boolean; undidCompaction: boolean }> {
  const prompts = new Map<string, HeldPrompt>();
  const messages: string[] = [];
  const compactions: string[] = [];
  async function* noted(): AsyncIterable<Row> {
    for await (const row of rows) {
      const prompt = row.isSidechain ? undefined : heldPromptOf(row);
      if (prompt) prompts.set(prompt.uuid, prompt);
      if (row.message && typeof row.uuid === "string") messages.push(row.uuid);
      if (row.subtype === "compact_boundary" && !row.isSidechain) compactions.push(labelOf(row.uuid));
      yield row;
    }
  }
  const branch = await Branch.of(noted());
  const placeOf = (uuid: string): number | undefined => branch.placeOf(uuid);
  const isLive = (uuid: string): boolean => placeOf(uuid) !== undefined;
  return {
    held: { prompts: [...prompts.values()].filter(({ uuid }) => isLive(uuid)), placeOf },
    hasMessages: messages.some(isLive),
    undidCompaction: !compactions.every(isLive),
  };
}

/** A line that a kill cut short is no row. */
async function* rowsOf(host: Host, path: string | undefined): AsyncIterable<Row> {
  if (path === undefined) return;
  for await (const lines of linesOf(chunksOf(host, path))) {
    yield* lines.map((line) => (typeof line === "string" ? parseJson(line) : undefined)).filter(isRecord);
  }
}

async function* chunksOf(host: Host, path: string): AsyncIterable<Uint8Array> {
  for (let offset = 0; ; ) {
    const chunk = await host.read(path, offset, CHUNK_BYTES);
    if (chunk.length === 0) return;
    offset += chunk.length;
    yield chunk;
  }
}
