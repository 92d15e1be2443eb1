import { TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { StoreDriver } from "./driver.ts";
import { type Head, notFound } from "./head.ts";
import { readHead, recoverToRead } from "./recovery.ts";
import type { FollowOptions, SessionSummary } from "./store.ts";
import { readView } from "./view.ts";

const [FIRST_READ_EVENTS, MAX_READ_EVENTS, READ_LENGTH] = [64, 2048, 512 * 1024];
/** How often a follower that hears nothing checks on the owner: with a driver that can't watch a lease, and with one that can. */
const [OWNER_POLL_MS, OWNER_RECHECK_MS] = [1000, 300_000];

type Log = Pick<SessionSummary, "id" | "logId" | "seq">;

/** Reads on through a log. Each read is sized by the one before, since a consumer that stalls holds all of it. */
class Cursor {
  #count = FIRST_READ_EVENTS;

  constructor(
    private readonly driver: StoreDriver,
    private readonly log: Log,
    public seq: number,
  ) {}

  async next(through = Number.POSITIVE_INFINITY): Promise<[Head, SessionEvent[]]> {
    const [head, lines] = await readView(this.driver, this.log.id, async (view): Promise<[Head, string[]]> => {
      const { logId, seq } = view.head.summary;
      if (logId !== this.log.logId) throw notFound(this.log.id);
      return [view.head, await view.lines(this.seq, Math.min(this.seq + this.#count, through, seq))];
    });
    const length = lines.reduce((sum, line) => sum + line.length, 0);
    const fitting = length > 0 ? Math.ceil((lines.length * READ_LENGTH) / length) : this.#count;
    this.#count = Math.min(fitting, this.#count * 2, MAX_READ_EVENTS);
    this.seq += lines.length;
    return [head, lines.map((line) => JSON.parse(line))];
  }
}

/** The events from `after` to `log.seq`. No transaction stays open while the consumer works. */
export async function* readEvents(driver: StoreDriver, log: Log, after: number): AsyncGenerator<SessionEvent> {
  for (const cursor = new Cursor(driver, log, after); cursor.seq < log.seq; ) yield* (await cursor.next(log.seq))[1];
}

export async function findLog(driver: StoreDriver, id: string, after: number): Promise<Log> {
  const log = (await recoverToRead(driver, await readHead(driver, id)))?.head.summary;
  if (!log) throw notFound(id);
  if (Number.isInteger(after) && after >= 0 && after <= log.seq) return log;
  const range = `Session ${JSON.stringify(id)} has ${log.seq} events`;
  throw new TurnwiseError("invalid_argument", `${range}, so there is none to continue after at ${after}.`);
}

/** A wait that can be ended early. A `wake` that comes before the wait is kept. */
class Wakeup {
  #woken = false;
  #resolve: (() => void) | undefined;

  readonly wake = (): void => {
    this.#woken = true;
    this.#resolve?.();
  };

  /** `false` if the time ran out. */
  async wait(ms: number): Promise<boolean> {
    if (!this.#woken) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#resolve = resolve;
        timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    const woken = this.#woken;
    this.#woken = false;
    return woken;
  }
}

/** Watches the lease of whoever owns a followed session. */
class OwnerWatch {
  #token: string | undefined;
  #stop: (() => void) | undefined;
  #mayHaveEnded = false;

  constructor(
    private readonly driver: StoreDriver,
    private readonly wake: () => void,
  ) {}

  watch(token: string | undefined): void {
    if (token === this.#token) return;
    this.#token = token;
    this.#stop?.();
    const onEnd = (): void => {
      this.#mayHaveEnded = true;
      this.wake();
    };
    this.#stop = token === undefined ? undefined : this.driver.watchLease?.(token, onEnd);
  }

  /** Whether the lease may have ended since the last call. */
  mayHaveEnded(): boolean {
    const ended = this.#mayHaveEnded;
    this.#mayHaveEnded = false;
    return ended;
  }
}

/** A wake-up is only a hint to read on from the last `seq`, so one that is lost or repeated changes nothing. */
export async function* follow(
  driver: StoreDriver,
  id: string,
  { after = 0, signal, forever }: FollowOptions,
  closed: AbortSignal,
): AsyncGenerator<SessionEvent> {
  const log = await findLog(driver, id, after);
  const stopped = (): boolean => closed.aborted || signal?.aborted === true;
  const wakeup = new Wakeup();
  const unwatch = driver.watch(id, wakeup.wake);
  const owner = new OwnerWatch(driver, wakeup.wake);
  for (const each of [closed, signal]) each?.addEventListener("abort", wakeup.wake);
  try {
    const cursor = new Cursor(driver, log, after);
    for (let orphaned = false; !stopped(); ) {
      const [head, events] = await cursor.next();
      for (const event of events) {
        if (stopped()) return;
        yield event;
      }
      if (cursor.seq < head.summary.seq) continue;
      if ((head.lease === undefined || orphaned) && !forever) return;
      owner.watch(head.lease);
      const woken = await wakeup.wait(driver.watchLease ? OWNER_RECHECK_MS : OWNER_POLL_MS);
      if (head.lease === undefined || (woken && !owner.mayHaveEnded())) continue;
      orphaned = (await recoverToRead(driver, await readHead(driver, id)))?.head.lease === undefined;
    }
  } catch (error) {
    if (!stopped()) throw error;
  } finally {
    unwatch();
    owner.watch(undefined);
    for (const each of [closed, signal]) each?.removeEventListener("abort", wakeup.wake);
  }
}
