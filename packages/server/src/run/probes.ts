import { type Probe, probe } from "@turnwise/core/node";
import type { User } from "../access.ts";
import { shuttingDown } from "../errors.ts";
import type { Settings } from "../options.ts";
import { adapterOf, agentNamed, contextOf, directoriesOf, directoryFor, operatorOptions } from "./launch.ts";

const KEPT_MS = 30_000;

/** A probe starts a process, so a user runs one at a time for each agent, and a good result is kept for a while. */
export class Probes {
  readonly #latest = new Map<string, { result: Promise<Probe>; stop: AbortController }>();
  #closed = false;

  constructor(private readonly settings: Settings) {}

  get(name: string, user: User | undefined): Promise<Probe> {
    if (this.#closed) throw shuttingDown();
    const key = JSON.stringify([name, user?.id]);
    const known = this.#latest.get(key);
    if (known) return known.result;
    const stop = new AbortController();
    const result = this.#run(name, user, stop.signal);
    const forget = (): void => void this.#latest.delete(key);
    this.#latest.set(key, { result, stop });
    // This result is not kept, since a user who is told to log in will probe again at once.
    result.then(
      ({ error, auth }) => (error || auth.loggedIn === false ? forget() : setTimeout(forget, KEPT_MS).unref()),
      forget,
    );
    return result;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const { stop } of this.#latest.values()) stop.abort();
    await Promise.allSettled(Array.from(this.#latest.values(), ({ result }) => result));
  }

  async #run(name: string, user: User | undefined, signal: AbortSignal): Promise<Probe> {
    const { keeper } = this.settings;
    const agent = agentNamed(this.settings, name);
    const { env, replaceEnv, host, settings, handshakeTimeoutMs, model, mode } = await operatorOptions(
      agent,
      contextOf(user, {}),
    );
    const cwd = await directoryFor(await directoriesOf(this.settings, user), host);
    const options = { cwd, env, replaceEnv, host, settings, handshakeTimeoutMs };
    const found = await (keeper?.probe?.(name, options) ?? probe(adapterOf(agent, name), { ...options, signal }));
    const defaults = { model: model ?? found.defaults.model, mode: mode ?? found.defaults.mode };
    return { ...found, defaults, modes: found.modes.filter(({ value }) => agent.modes?.includes(value) ?? true) };
  }
}
