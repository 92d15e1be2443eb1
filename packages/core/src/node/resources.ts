import type { Connection, Launch } from "../contract/adapter.ts";
import { connectProcess, type ProcessContext } from "../host/process-connection.ts";
import { TurnwiseError } from "../model/errors.ts";

interface Resource {
  close(): Promise<void>;
}

/** What a session has started, so that all of it is ended, once, whatever becomes of the adapter. */
export class Resources {
  readonly #open = new Set<Resource>();
  readonly #released = new AbortController();

  /** Aborts at the release. */
  get signal(): AbortSignal {
    return this.#released.signal;
  }

  /** Gives the way to close it early. One that comes after the release is closed at once, and this rejects. */
  async add(resource: Resource): Promise<Resource["close"]> {
    let closing: Promise<void> | undefined;
    const once = {
      close: (): Promise<void> => {
        closing ??= (async () => resource.close())().finally(() => this.#open.delete(once));
        return closing;
      },
    };
    this.#open.add(once);
    if (!this.signal.aborted) return once.close;
    await once.close();
    throw new TurnwiseError("session_closed", "The session is closed.");
  }

  async spawn(context: ProcessContext, launch: Launch): Promise<Connection> {
    let close: Resource["close"] | undefined;
    const { receive } = launch;
    // With one process a turn, those that have ended must not pile up.
    const forgetAtExit: Launch["receive"] = (signal) => {
      if (signal.ch === "exit") close?.().catch(() => {});
      receive?.(signal);
    };
    const connection = await connectProcess(context, receive ? { ...launch, receive: forgetAtExit } : launch);
    close = await this.add(connection);
    return { ...connection, close };
  }

  async release(): Promise<void> {
    this.#released.abort();
    await Promise.allSettled([...this.#open].map((resource) => resource.close()));
  }
}
