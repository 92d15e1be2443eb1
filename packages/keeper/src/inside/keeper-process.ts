import { once } from "node:events";
import { chmod, rename, rm } from "node:fs/promises";
import { createServer, type RequestListener } from "node:http";
import type { Duplex } from "node:stream";
import { TurnwiseError } from "@turnwise/core";
import type { Store } from "@turnwise/core/store";
import { toNodeHandler } from "@turnwise/server/node";
import { removeFiles } from "../folder.ts";
import { Link } from "../link.ts";
import { hasCode, type KeeperInfo, type OpenJob } from "../protocol.ts";
import { type AppLink, Apps } from "./apps.ts";
import { ServedSession } from "./served-session.ts";
import type { SetupResult } from "./setup.ts";

/** How long attached apps get to read the session's last events. One that is slower reads them from the store. */
const LEAVE_MS = 5000;

/** A keeper's life: it listens, opens its session, serves it until it closes, and cleans up. */
export class KeeperProcess {
  /** Rejects with the cause if the session can't be opened, once the socket and the store are let go. */
  readonly started: Promise<void>;
  readonly finished: Promise<void>;
  readonly #opening: Promise<ServedSession>;
  readonly #startedAt = Date.now();
  readonly #apps = new Apps();
  readonly #stopping = new AbortController();

  readonly #http = createServer().on("upgrade", (_, socket) => this.#accept(socket));
  #served: ServedSession | undefined;
  #store: Store | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly job: OpenJob,
    loadSetup: () => Promise<SetupResult>,
  ) {
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => this.#stop());
    this.#opening = this.#open(loadSetup);
    this.finished = this.#opening.then(this.#runToClose.bind(this), () => {}).then(() => this.#cleanUp());
    this.started = this.#opening.then(
      () => {},
      (error) => this.finished.then(() => Promise.reject(error)),
    );
  }

  /** It listens first, so that the next app finds it even if this one dies while the agent starts. */
  async #open(loadSetup: () => Promise<SetupResult>): Promise<ServedSession> {
    const { job } = this;
    const [unready, socket] = [`${job.base}.new`, `${job.base}.sock`];
    await once(this.#http.listen(unready), "listening");
    await chmod(unready, 0o600);
    await rename(unready, socket);
    if (!process.connected) throw new TurnwiseError("aborted", "The app died before its keeper could be found.");

    const setup = await loadSetup();
    this.#store = setup.store;
    const served = await ServedSession.open(job, setup, this.#apps, this.#stopping.signal);
    this.#http.on("request", toNodeHandler(served.server) as RequestListener);
    this.#served = served;
    return served;
  }

  async #runToClose({ session, server }: ServedSession): Promise<void> {
    const { state } = session;
    const onChange = (): void => this.#setIdleTimer();
    this.#apps.on("change", onChange);
    process.on("disconnect", onChange);
    onChange();
    await new Promise<void>((resolve) => {
      if (state.status === "closed") resolve();
      session.subscribe(({ type }) => (type === "session.closed" ? resolve() : onChange()));
    });
    await session.close();
    if (state.error && hasCode(state.error, "store_error", "owner_lost")) this.#apps.tellStoreFailed(state.error);
    await this.#apps.allLeft(LEAVE_MS);
    await server.close();
  }

  async #cleanUp(): Promise<void> {
    await this.#store?.close().catch(console.error);
    await rm(`${this.job.base}.new`, { force: true });
    removeFiles(this.job.base);
  }

  #stop(): void {
    // A setup module that hangs ignores the signal, and no agent runs yet.
    if (!this.#store) {
      removeFiles(this.job.base);
      process.exit(1);
    }
    this.#stopping.abort();
  }

  /** The app that started the keeper keeps its pipe open until it has attached. */
  get #isUnused(): boolean {
    return this.#served?.session.state.idle === true && this.#apps.size === 0 && !process.connected;
  }

  #setIdleTimer(): void {
    if (this.#isUnused && Number.isFinite(this.job.idleMs)) {
      this.#idleTimer ??= setTimeout(() => void this.#sleep(), this.job.idleMs);
    } else {
      clearTimeout(this.#idleTimer);
      this.#idleTimer = undefined;
    }
  }

  /** A session that is asleep is woken by a server's next prompt. An agent that can't resume is only closed. */
  async #sleep(): Promise<void> {
    try {
      await this.#served?.session.sleep();
    } catch (error) {
      this.#idleTimer = undefined;
      if (hasCode(error, "conflict")) this.#setIdleTimer();
      else if (this.#isUnused) this.#stop();
    }
  }

  #info(): KeeperInfo {
    const { id, agent } = this.job;
    const { state, pid: agentPid } = this.#served?.session ?? {};
    const status = !state ? "starting" : state.status === "closed" ? "closing" : state.idle ? "idle" : "working";
    return { id, agent, pid: process.pid, agentPid, startedAt: this.#startedAt, status, attached: this.#apps.size };
  }

  #accept(socket: Duplex): void {
    const link: AppLink = new Link(socket);
    socket.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: turnwise-keeper\r\n\r\n");
    void link.closed.then(() => this.#apps.remove(link));
    link.handlers = {
      info: () => this.#info(),
      attach: async () => {
        await this.#opening;
        this.#apps.set(link, []);
        return { ...this.#info(), tools: Object.keys(this.job.tools) };
      },
      offer: (tools) => this.#apps.set(link, tools),
      firstEvents: async (last) => (await this.#opening).firstEvents(last),
      afterTurn: async (promptId) => (await this.#opening).afterTurn(promptId),
      trackChanges: async (options) => (await this.#opening).trackChanges(options),
      leave: () => this.#apps.remove(link),
      stop: () => this.#stop(),
    };
  }
}
