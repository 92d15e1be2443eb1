import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type SessionEvent, TurnwiseError } from "@turnwise/core";
import { basesIn, newBase } from "../folder.ts";
import { hasCode, type Job, type KeeperInfo, messageOf } from "../protocol.ts";
import { AttachedSession } from "./attached-session.ts";
import { connect, type Found, stopKeeper } from "./connect.ts";
import { defaultCommand, launch } from "./launch.ts";
import { invalid, optionsForKeeper, sendable } from "./options.ts";
import { AppTools } from "./tools.ts";
import type { Keeper, KeeperOptions } from "./types.ts";

const IDLE_MS = 600_000;
const MAX_TIMER_MS = 2 ** 31 - 1;
/** Longer than a store takes to give up on a dead owner, or on a server that it can't reach. */
const READ_MS = 60_000;

function settingsOf({ dir, setup, data, idleMs = IDLE_MS, execArgv, command }: KeeperOptions) {
  if (process.platform === "win32") throw new TurnwiseError("unsupported", "Keepers need Unix sockets.");
  if (typeof dir !== "string" || dir === "") throw invalid("`dir` must name a folder for the keepers' sockets.");
  if (!(setup instanceof URL || typeof setup === "string" || (setup === undefined && command)))
    throw invalid("`setup` must be the URL or the path of a module, which each keeper loads.");
  if (!(typeof idleMs === "number" && idleMs >= 0 && (idleMs <= MAX_TIMER_MS || idleMs === Number.POSITIVE_INFINITY)))
    throw invalid("`idleMs` must be from 0 to 24 days, or Infinity.");
  return {
    dir: resolve(dir),
    setup: typeof setup === "string" && !setup.startsWith("file:") ? pathToFileURL(setup).href : setup?.toString(),
    data: sendable("data", data),
    idleMs,
    command: command ?? defaultCommand(execArgv),
  };
}

function noKeeper(id: string): TurnwiseError {
  return new TurnwiseError("not_found", `No keeper runs the session ${JSON.stringify(id)}.`);
}

function checkId(id: string): string {
  if (typeof id === "string" && id !== "") return id;
  throw invalid("A session's id must be text that is not empty.");
}

/** Runs each session in a process of its own, a keeper, which outlives this one. Making it starts nothing. */
export function createKeeper(options: KeeperOptions): Keeper {
  const { dir, setup, data, idleMs, command } = settingsOf(options);

  /** For a job that keeps no session. */
  async function ask<Value>(job: Job, signal: AbortSignal | undefined): Promise<Value> {
    const { value, stop } = await launch<Value>(command, await newBase(dir, ""), { job, setup, data }, signal);
    await stop();
    return value;
  }

  const readToClose = (id: string, after: number): Promise<SessionEvent[]> =>
    ask({ type: "read", id, after }, AbortSignal.timeout(READ_MS));

  /** A session may also have a keeper that is on its way out, or one that is about to be refused by the store. */
  async function find(id: string): Promise<Found | undefined> {
    const all = (await Promise.all((await basesIn(dir, checkId(id))).map(connect))).flatMap((each) => each ?? []);
    const own = all.filter(({ info }) => info.id === id && info.status !== "closing");
    const found = own.find(({ info }) => info.status !== "starting") ?? own[0];
    for (const each of all) if (each !== found) each.link.close();
    return found;
  }

  async function infoOf(base: string): Promise<KeeperInfo[]> {
    // One keeper that is frozen must not hide the others.
    const found = await connect(base).catch((error) => process.emitWarning(messageOf(error)));
    found?.link.close();
    return found && found.info.status !== "closing" ? [found.info] : [];
  }

  return {
    async open(agent, own = {}) {
      const given = optionsForKeeper(own);
      const tools = new AppTools(own.tools);
      if (given.reopen === undefined || given.fork) given.id ??= crypto.randomUUID();
      const id = given.id ?? given.reopen ?? "";
      const running = await find(id);
      running?.link.close();
      if (running) {
        throw new TurnwiseError("conflict", `A keeper already runs the session ${JSON.stringify(id)}. Attach to it.`);
      }

      const base = await newBase(dir, id);
      const job: Job = { type: "open", id, agent, options: given, tools: tools.descriptions, idleMs, base };
      const { release, stop } = await launch(command, base, { job, setup, data }, own.signal);
      try {
        const found = await connect(base);
        if (!found) throw new TurnwiseError("owner_lost", "The keeper ended as soon as its session had opened.");
        const session = await AttachedSession.attach(found, { ...own, tools, readToClose, isOpener: true });
        release();
        return session;
      } catch (error) {
        await stop();
        throw error;
      }
    },

    async attach(id, own = {}) {
      optionsForKeeper(own);
      const tools = new AppTools(own.tools);
      const found = await find(id);
      if (!found) throw noKeeper(id);
      return AttachedSession.attach(found, { ...own, tools, readToClose, isOpener: false }).catch((error) => {
        throw hasCode(error, "unreachable") ? noKeeper(id) : error;
      });
    },

    async list() {
      const all = await Promise.all((await basesIn(dir)).map(infoOf));
      return all.flat().sort((a, b) => a.startedAt - b.startedAt);
    },

    async stop(id) {
      const found = await find(id);
      if (!found) throw noKeeper(id);
      await stopKeeper(found);
    },

    probe: async (agent, own = {}) => ask({ type: "probe", agent, options: optionsForKeeper(own) }, own.signal),
  };
}
