/** The app's setup module, which holds all that can't be sent to another process. */
import { setTimeout } from "node:timers/promises";
import { type Adapter, TurnwiseError } from "@turnwise/core";
import type { LocalSession, SessionOptions } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";
import { messageOf, type Order } from "../protocol.ts";

const SETUP_MS = 120_000;

/** What a keeper is started for. */
export interface SetupContext {
  /** The one agent that it needs. Absent when it only reads the store. */
  agent: string | undefined;
  /** The `data` of `createKeeper`. */
  data: unknown;
}

/** An agent that keepers can start. */
export interface KeeperAgent {
  adapter: Adapter;
  /** The defaults of its sessions, such as a policy, a host and tools. A function gets the app's options. */
  options?: SessionOptions | ((given: SessionOptions) => SessionOptions | Promise<SessionOptions>);
}

/** What a keeper runs with. */
export interface SetupResult {
  /** The keeper closes it. */
  store: Store;
  /** By the name that `open` takes, and that the session is stored under. */
  agents: Record<string, KeeperAgent>;
  /** Gets the session before any app does. If it throws, the opening fails. */
  onSession?(session: LocalSession): unknown;
}

/** The default export of a setup module. Each keeper calls it once. */
export type KeeperSetup = (context: SetupContext) => SetupResult | Promise<SetupResult>;

async function importSetup(url: string): Promise<KeeperSetup> {
  const { default: main } = await import(url);
  // A module that was compiled to CommonJS nests its default export.
  const setup = main?.default ?? main;
  if (typeof setup === "function") return setup;
  throw new Error("its default export must be a function that gives { store, agents }.");
}

function tooSlow(): never {
  throw new TurnwiseError("timeout", `The keeper's setup did not finish within ${SETUP_MS / 1000} s.`);
}

export async function loadSetup({ job, setup: url, data }: Order, own: KeeperSetup | undefined): Promise<SetupResult> {
  try {
    const context = { agent: "agent" in job ? job.agent : undefined, data };
    const run = async (): Promise<SetupResult> => (own ?? (await importSetup(url ?? "")))(context);
    const result = await Promise.race([run(), setTimeout(SETUP_MS).then(tooSlow)]);
    if (result?.store && result.agents) return result;
    throw new Error("it must give { store, agents }.");
  } catch (error) {
    if (error instanceof TurnwiseError) throw error;
    throw new TurnwiseError("invalid_argument", `The keeper's setup ${url ?? "function"} failed: ${messageOf(error)}`);
  }
}

/** The app's options go over the module's. Those that are maps are merged, so that giving one entry drops no other. */
function merged(own: SessionOptions, given: SessionOptions): SessionOptions {
  const maps = (["env", "tools", "mcpServers", "metadata", "prices", "budget"] as const)
    .filter((name) => own[name] && given[name])
    .map((name) => [name, { ...own[name], ...given[name] }]);
  return { ...own, ...given, ...Object.fromEntries(maps) };
}

export async function agentOf(
  { agents }: SetupResult,
  name: string,
  given: SessionOptions,
): Promise<{ adapter: Adapter; options: SessionOptions }> {
  const { adapter, options = {} } = (Object.hasOwn(agents, name) && agents[name]) || {};
  if (!adapter) {
    const names = Object.keys(agents).join(", ") || "none";
    throw new TurnwiseError("invalid_argument", `The setup module has no adapter for "${name}". Its agents: ${names}.`);
  }
  // An adapter may be an instance of a class, whose members a copy would lose.
  const renamed = new Proxy({} as Adapter, {
    get(_, key: keyof Adapter) {
      const member = key === "name" ? name : adapter[key];
      return typeof member === "function" ? member.bind(adapter) : member;
    },
  });
  return { adapter: renamed, options: merged(typeof options === "function" ? await options(given) : options, given) };
}
