/** The inspector's real server in this process, by default with fake agents. */
import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { claude } from "@turnwise/adapter-claude";
import { createClient } from "@turnwise/client";
import type { Adapter } from "@turnwise/core";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { type FakeTurn, fakeAgent, type Gate } from "@turnwise/testkit";
import * as workspace from "@turnwise/workspace";
import { onTestFinished } from "vitest";
import { type InspectorOptions, serveInspector } from "../../packages/cli/src/web/serve.ts";

/** Does what the prompt's first word says, with the rest as its argument, and otherwise repeats the prompt. */
export async function obey(turn: FakeTurn): Promise<void> {
  const [verb, ...words] = turn.prompt.split(" ");
  const rest = words.join(" ");
  if (verb === "wait") await turn.wait();
  else if (verb === "run") turn.say(`Command ${(await turn.command(rest)).status}`);
  else if (verb === "ask") turn.say(`Chosen: ${await turn.ask(rest, { choices: ["Red", "Blue"] })}`);
  else if (verb === "write") await writeFile(join(turn.cwd, rest), "one\ntwo\n");
  else if (verb === "spend") turn.spend({ inputTokens: Number(rest), outputTokens: 0 });
  else if (verb === "recall") turn.say(`Remembered: ${turn.context ?? turn.history.join(", ")}`);
  else turn.say(`Heard ${turn.prompt}${turn.images.length > 0 ? " with an image" : ""}`);
}

/** An agent that doesn't start until the gate opens. A probe passes. */
export function slowAgent(start: Gate): Adapter {
  const adapter = fakeAgent(obey);
  return {
    ...adapter,
    async connect(context) {
      if (!context.probing) await start.pass();
      return adapter.connect(context);
    },
  };
}

export interface FakeServerOptions extends Partial<InspectorOptions> {
  assets: string;
  /** Turns have diffs and undo. */
  tracked?: boolean;
}

/** It ends with the test. */
export async function startFakeServer({ tracked, ...given }: FakeServerOptions) {
  const dir = await realpath(await mkdtemp(join(tmpdir(), "turnwise-served-")));
  const cwd = join(dir, "project");
  await mkdir(cwd);
  const store = given.store ?? (await openSqliteStore({ path: ":memory:" }));
  const inDir: InspectorOptions["workspace"] = {
    trackChanges: (session: Parameters<typeof workspace.trackChanges>[0]) => workspace.trackChanges(session, { dir }),
    openChanges: (from, id) => workspace.openChanges(from, id, { dir }),
    freeCheckpointsOnDelete: (from) => workspace.freeCheckpointsOnDelete(from, { dir }),
  };
  const options: InspectorOptions = {
    agents: { fake: { adapter: fakeAgent(obey) } },
    cwds: [cwd],
    port: 0,
    open: false,
    token: "a-token-for-tests",
    adapterFor: () => claude(),
    workspace: tracked ? inDir : undefined,
    print: () => {},
    ...given,
    store,
  };
  let running = await serveInspector(options);
  const { origin, port } = new URL(running.url);
  onTestFinished(async () => {
    await running.close();
    await store.close();
    await rm(dir, { recursive: true });
  });
  const client = createClient({ url: origin, token: running.token });
  return {
    cwd,
    store,
    client,
    origin,
    url: running.url,
    stop: () => running.close(),
    /** Starts again on the same port, and gives the address. */
    async restart(changes: Partial<InspectorOptions> = {}): Promise<string> {
      running = await serveInspector({ ...options, ...changes, port: Number(port) });
      return running.url;
    },
    /** Starts again with another token, since a page that was just left may still retry. Gives `address` with it. */
    async restartForNewPage(address: string): Promise<string> {
      return `${await this.restart({ token: "for-the-new-page" })}&${new URL(address).hash.slice(1)}`;
    },
    /** Starts a session, and gives its address. */
    async begin(prompt: string, agent = "fake"): Promise<string> {
      return `${running.url}&session=${(await client.start({ agent, prompt })).id}`;
    },
  };
}
