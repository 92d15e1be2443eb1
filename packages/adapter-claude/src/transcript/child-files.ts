import { basename, dirname, join } from "node:path";
import type { Usage } from "@turnwise/core";
import { fieldsOf, type ImportContext, type Row, stringOf } from "@turnwise/core/adapter";
import { usageOf } from "../conversation/usage.ts";
import { labelOf, textOf } from "../values.ts";
import { messageOf } from "./rows.ts";

const CHILD_FILE = /^agent-(.+)\.jsonl$/;

export const agentIdOfFile = (path: string): string | undefined => CHILD_FILE.exec(basename(path))?.[1];

interface Description {
  agentId: string;
  /** From the `.meta.json` beside the file. */
  meta: Row | undefined;
  first: Row | undefined;
}

/**
 * Finds a session's subagent transcripts: at any depth under `<session>/subagents/`, or beside the session's own
 * file, among those of the project's other sessions. Each is given out once.
 */
export class ChildFiles {
  readonly #context: ImportContext;
  readonly #session: string;
  readonly #own: Map<string, string>;
  readonly #claimed = new Set<string>();
  #beside: Map<string, string> | undefined;
  #byCall: Map<unknown, string> | undefined;
  readonly #byTurn = new Map<unknown, string>();
  readonly #byPrompt = new Map<string, string[]>();

  private constructor(context: ImportContext, session: string, own: Map<string, string>) {
    this.#context = context;
    this.#session = session;
    this.#own = own;
  }

  static async of(context: ImportContext, session: string): Promise<ChildFiles> {
    const folder = join(context.path.replace(/\.jsonl$/, ""), "subagents");
    return new ChildFiles(context, session, byAgentId(await context.list(folder, { deep: true })));
  }

  async claim(agentId: string): Promise<string | undefined> {
    if (this.#claimed.has(agentId)) return undefined;
    this.#claimed.add(agentId);
    return this.#own.get(agentId) ?? (await this.#neighbours()).get(agentId);
  }

  /** The subagent of a call whose result names none, because it failed or never came. */
  async agentOf(call: string, prompt: string | undefined): Promise<string | undefined> {
    this.#byCall ??= await this.#index();
    const sameTask = this.#byPrompt.get(prompt ?? "") ?? [];
    return this.#byCall.get(call) ?? sameTask.find((agentId) => !this.#claimed.has(agentId));
  }

  /** The subagent that took the whole of a prompt's turn. */
  async ofPrompt(promptId: unknown): Promise<string | undefined> {
    this.#byCall ??= await this.#index();
    return this.#byTurn.get(promptId);
  }

  /** The agents of one workflow run. */
  async ofWorkflow(runId: string): Promise<Description[]> {
    const found: Description[] = [];
    for (const [agentId, path] of this.#own) {
      if (basename(dirname(path)) === runId) found.push(await this.#describe(agentId, path));
    }
    return found.sort((a, b) => labelOf(a.first?.timestamp).localeCompare(labelOf(b.first?.timestamp)));
  }

  /** Some versions have an agent write a compaction's summary. What each spent, by the row that it follows. */
  async compactions(): Promise<Map<unknown, Usage>> {
    const spent = new Map<unknown, Usage>();
    for (const [agentId, path] of this.#own) {
      if (!agentId.startsWith("acompact-")) continue;
      let parent: unknown;
      for await (const row of this.#context.rows(path)) {
        parent ??= row.parentUuid;
        const usage = row.type === "assistant" && usageOf(messageOf(this.#context.report, row)?.message.usage);
        if (usage) spent.set(parent, usage);
      }
    }
    return spent;
  }

  async #neighbours(): Promise<Map<string, string>> {
    this.#beside ??= byAgentId(await this.#context.list(dirname(this.#context.path)));
    return this.#beside;
  }

  async #index(): Promise<Map<unknown, string>> {
    const byCall = new Map<unknown, string>();
    const own = this.#own.size > 0;
    const described: Description[] = [];
    for (const [agentId, path] of own ? this.#own : await this.#neighbours()) {
      const { meta, first } = await this.#describe(agentId, path);
      if (meta?.toolUseId) byCall.set(meta.toolUseId, agentId);
      else if (meta?.isWholeTurn && first?.promptId) this.#byTurn.set(first.promptId, agentId);
      else if (first && (own || first.sessionId === this.#session)) {
        const { timestamp, message } = first;
        described.push({ agentId, meta, first: { timestamp, message } });
      }
    }
    described.sort((a, b) => labelOf(a.first?.timestamp).localeCompare(labelOf(b.first?.timestamp)));
    for (const { agentId, first } of described) {
      const prompt = textOf(fieldsOf(first?.message).content);
      if (prompt && !this.#byPrompt.get(prompt)?.push(agentId)) this.#byPrompt.set(prompt, [agentId]);
    }
    return byCall;
  }

  async #describe(agentId: string, path: string): Promise<Description> {
    return { agentId, meta: await this.#first(path.replace(/\.jsonl$/, ".meta.json")), first: await this.#first(path) };
  }

  async #first(path: string): Promise<Row | undefined> {
    for await (const row of this.#context.rows(path)) if (row.message || stringOf(row.agentType)) return row;
    return undefined;
  }
}

function byAgentId(paths: string[]): Map<string, string> {
  return new Map(
    paths.flatMap((path): [string, string][] => {
      const agentId = agentIdOfFile(path);
      return agentId === undefined ? [] : [[agentId, path]];
    }),
  );
}
