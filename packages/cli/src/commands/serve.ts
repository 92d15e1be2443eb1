import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { type Adapter, type RecordingHeader, TurnwiseError } from "@turnwise/core";
import type { ServerAgent, ServerAgentOptions } from "@turnwise/server";
import { adapterOfRecording, agentNamed, knownAgents } from "../agents/catalog.ts";
import { pathOf } from "../agents/installed.ts";
import { loadAdapter } from "../agents/third-party.ts";
import { EXIT } from "../exit.ts";
import type { StoreFlags, WebFlags } from "../flags.ts";
import { storedHostFlag } from "../host.ts";
import { keeperOf } from "../keeper.ts";
import { reasoningFor } from "../session-options.ts";
import { abortable, aborted } from "../signals.ts";
import { withStore } from "../store.ts";
import { serveInspector } from "../web/serve.ts";
import { workspaceFor } from "../web/tracking.ts";

const DEFAULT_PORT = 4790;
const DEFAULT_IDLE_MS = 15 * 60_000;
/** For the agents that by themselves would ask for nothing. */
const ASKING_MODES = new Map([["omp", "always-ask"]]);

interface ServeFlags extends StoreFlags, WebFlags {
  agent?: string[];
  adapter?: string[];
  cwd?: string[];
  peer?: string[];
  idle?: number;
  changes?: boolean;
  keep?: boolean;
}

async function builtIn(names: string[] | undefined): Promise<ServerAgent[]> {
  if (names) return Promise.all(names.map(async (name) => ({ adapter: await agentNamed(name, {}) })));
  const agents: ServerAgent[] = [];
  for (const { command, title, create } of await knownAgents()) {
    if (await pathOf(command)) agents.push({ adapter: await create({}), label: title });
  }
  return agents;
}

/** What an agent's sessions start with. */
export function startOptionsOf(adapter: Adapter): ServerAgentOptions {
  return { ...reasoningFor(adapter), mode: ASKING_MODES.get(adapter.name) };
}

/** The server's agents run on this machine, unconfined, so it doesn't continue a session that had a host. */
function optionsFor(adapter: Adapter): ServerAgent["options"] {
  return (context) => {
    const host = storedHostFlag(context);
    if (host === undefined) return startOptionsOf(adapter);
    throw new TurnwiseError("unsupported", `This session ran with ${host}. Continue it with turnwise resume.`);
  };
}

async function folderAt(path: string): Promise<string> {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return resolve(path);
  throw new TurnwiseError("invalid_argument", `--cwd takes a folder, and there is none at ${path}.`);
}

/** A session's owner is stored as `http://127.0.0.1:PORT`, and the page contacts it only if it is listed as that. */
function peerAt(url: string): string {
  if (/^https?:\/\//.test(url) && URL.canParse(url))
    return new URL(url).origin.replace(/\/\/localhost(?=:|$)/, "//127.0.0.1");
  throw new TurnwiseError(
    "invalid_argument",
    `--peer takes another server's address, such as http://127.0.0.1:4791, not ${url}.`,
  );
}

export async function serve(recording: string | undefined, flags: ServeFlags): Promise<number> {
  const { port = DEFAULT_PORT, open, cwd = ["."], adapter: specifiers = [], idle: idleMs = DEFAULT_IDLE_MS } = flags;
  const peers = flags.peer?.map(peerAt);
  const cwds = await Promise.all(cwd.map(folderAt));
  const loaded = await Promise.all(specifiers.map((specifier) => loadAdapter(specifier)));
  const offered = [...(await builtIn(flags.agent)), ...loaded.map((adapter) => ({ adapter }))];
  const agents = Object.fromEntries(
    offered.map((agent) => [agent.adapter.name, { ...agent, options: optionsFor(agent.adapter) }]),
  );
  const adapters = Object.fromEntries(loaded.map(({ name }, index) => [name, specifiers[index]]));
  const adapterFor = (header: RecordingHeader): Adapter | Promise<Adapter> =>
    loaded.find(({ protocol }) => protocol === header.protocol) ?? adapterOfRecording(header);
  const token = process.env.TURNWISE_TOKEN || undefined;
  // The agents inherit this environment, and must not be able to approve their own requests.
  delete process.env.TURNWISE_TOKEN;

  if (peers && (token === undefined || port === 0)) {
    throw new TurnwiseError(
      "invalid_argument",
      "With --peer, each server needs a fixed --port and the same TURNWISE_TOKEN.",
    );
  }

  const workspace = workspaceFor(flags.changes);
  const owner = port === 0 ? undefined : `http://127.0.0.1:${port}`;
  return withStore({ ...flags, owner }, (store) =>
    abortable(async (signal) => {
      const server = await serveInspector({
        store,
        agents,
        cwds,
        port,
        open,
        token,
        recording,
        adapterFor,
        workspace,
        keeper: flags.keep ? keeperOf({ store: flags.store, adapters }) : undefined,
        idleMs,
        peers,
      });
      if (offered.length === 0) {
        console.error(
          "No agent is installed, so it shows only stored sessions and recordings. Try `turnwise demo --web`.",
        );
      }
      await aborted(signal);
      await server.close();
      return EXIT.success;
    }),
  );
}
