import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { TurnwiseError } from "@turnwise/core";
import { createServer, type ServerOptions } from "@turnwise/server";
import { listen } from "@turnwise/server/node";
import { loadPage } from "./page.ts";

export interface InspectorOptions {
  /** Close it after the inspector. */
  store: ServerOptions["store"];
  agents: ServerOptions["agents"];
  /** The folders in which sessions may start. The first is the default. */
  cwds: string[];
  /** 0 takes a free one. */
  port: number;
  /** Opens the page in the default browser. */
  open: boolean;
  /** Without it, one is made, and printed as part of the address. */
  token?: string;
  /** The path of a recording for the page to show first. */
  recording?: string;
  /** Picks the adapter that reads a recording. Without it, the page opens none. */
  adapterFor?: ServerOptions["adapterForRecording"];
  /** With it, turns have diffs and undo. */
  workspace?: ServerOptions["workspace"];
  /** With it, the sessions outlive the server. */
  keeper?: ServerOptions["keeper"];
  /** An agent that has been idle for this long sleeps until its next prompt. The default is never. */
  idleMs?: number;
  /** The origins of other servers with the same store and token. Each one's page can drive the others' sessions. */
  peers?: string[];
  /** Has the page say that the model is scripted, and offer the prompt that the script expects. */
  demo?: { prompt: string };
  /** The folder of the built page. The default is `inspector` beside the running bundle. */
  assets?: string;
  print?: (line: string) => void;
}

export interface Inspector {
  /** The page's address, with the token in its fragment. */
  url: string;
  token: string;
  /** Ends the agents, whose sessions can be resumed, and frees the port. */
  close(): Promise<void>;
}

/** Serves the API under `/api` and the inspector's page beside it, on loopback. */
export async function serveInspector(options: InspectorOptions): Promise<Inspector> {
  const { store, agents, cwds, port, recording, demo, workspace, idleMs, peers, print = console.log } = options;
  const token = options.token ?? randomBytes(24).toString("base64url");
  const fallback = await loadPage(options.assets ?? fileURLToPath(new URL("inspector", import.meta.url)), {
    demo,
    peers,
  });
  const server = createServer({
    token,
    store,
    agents,
    directories: cwds,
    adapterForRecording: options.adapterFor,
    keeper: options.keeper,
    workspace,
    limits: { idleMs },
    // A peer's page may be open under either name of loopback.
    origins: peers?.flatMap((peer) => [peer, peer.replace("//127.0.0.1", "//localhost")]),
  });

  try {
    const shown =
      recording && (await server.addRecording(await readRecording(recording), { title: basename(recording) }));
    const listener = await listen(server, { port, fallback });
    const addressWith = (secret: object): string =>
      `${listener.url}/#${new URLSearchParams({ ...secret, ...(shown && { session: shown.id }) })}`.replace(/#$/, "");
    const url = addressWith({ token });

    // A token that the operator chose stays out of logs.
    print(`The inspector is at ${options.token === undefined ? url : addressWith({})}`);
    if (options.open)
      void openBrowser(url).catch(() => print("No browser could be started. Open that address in one."));
    return { url, token, close: listener.close };
  } catch (error) {
    await server.close();
    throw error;
  }
}

function readRecording(path: string): Promise<string> {
  return readFile(path, "utf8").catch((cause: Error) => {
    throw new TurnwiseError("not_found", `Can't read the recording ${path}. ${cause.message}`, { cause });
  });
}

async function openBrowser(url: string): Promise<void> {
  const { default: open } = await import("open");
  await open(url);
}
