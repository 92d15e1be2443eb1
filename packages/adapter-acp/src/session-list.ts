import type { AgentSession } from "@turnwise/core";
import type { Link, Response } from "./link.ts";
import { readSessionList } from "./wire.ts";

const MAX_PAGES = 1000;

/** `session/list` for the session's folder, page after page. Every page is asked for under the command's id. */
export class SessionLists {
  readonly #link: Link;
  readonly #open = new Map<string, { sessions: Map<string, AgentSession>; cursors: Set<string> }>();

  constructor(link: Link) {
    this.#link = link;
  }

  start(id: string): void {
    this.#open.set(id, { sessions: new Map(), cursors: new Set() });
    this.#link.request(id, "session/list", { cwd: this.#link.context.cwd });
  }

  answered(id: string, { result, error }: Response): void {
    const list = this.#open.get(id);
    if (!list) return;
    this.#open.delete(id);
    if (error) {
      this.#link.report({ type: "reply", id, error });
      return;
    }
    const { sessions, nextCursor: cursor } = readSessionList(result);
    for (const { sessionId, cwd, title, updatedAt } of sessions) {
      const time = Date.parse(updatedAt ?? "");
      const detail = { ...(cwd && { cwd }), ...(title && { title }), ...(time > 0 && { updatedAt: time }) };
      list.sessions.set(sessionId, { resumeToken: sessionId, ...detail });
    }
    if (!cursor || list.cursors.has(cursor)) {
      this.#link.report({ type: "reply", id, value: [...list.sessions.values()] });
    } else if (list.cursors.add(cursor).size >= MAX_PAGES) {
      const message = `The agent's list of sessions has more than ${MAX_PAGES} pages.`;
      this.#link.report({ type: "reply", id, error: { code: "limit_exceeded", message } });
    } else {
      this.#open.set(id, list);
      this.#link.request(id, "session/list", { cwd: this.#link.context.cwd, cursor });
    }
  }
}
