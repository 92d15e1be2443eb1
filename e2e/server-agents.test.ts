import { createClient } from "@turnwise/client";
import { createServer } from "@turnwise/server";
import { listen } from "@turnwise/server/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { setup as codex } from "./agents/codex.ts";
import { setup as gemini } from "./agents/gemini.ts";
import { setup as omp } from "./agents/omp.ts";

const setups = process.env.TURNWISE_LIVE === "all" ? { codex, omp, gemini } : { codex };

test.each(Object.entries(setups))(
  "%s sleeps, wakes for a typed answer, and shows one user nothing of another",
  async (_, setup) => {
    const rig = await startRig(setup);
    const { cwd, ...options } = rig.options;
    const store = await openSqliteStore({ path: ":memory:" });
    const server = createServer({
      authenticate: (request) => ({ id: request.headers.get("authorization") }),
      store,
      agents: { agent: { adapter: rig.adapter, options } },
      directories: [cwd],
      limits: { idleMs: 200 },
    });
    const listener = await listen(server);
    const [ann, bob] = ["ann", "bob"].map((token) => createClient({ url: listener.url, token }));
    onTestFinished(async () => {
      await listener.close();
      await store.close();
      await rig.close();
    });
    rig.model.script("A private plan", "Noted.");
    rig.model.script("Count them", '{"count":3}');

    const session = await ann.create({ agent: "agent", prompt: "A private plan" });
    onTestFinished(() => session.detach());
    await vi.waitUntil(() => session.state.info.asleep, { timeout: 90_000 });
    const turn = await session.prompt("Count them", { output: z.object({ count: z.number() }) });
    expect(turn.output).toEqual({ count: 3 });
    expect(JSON.stringify(rig.model.requests.findLast(({ side }) => !side).messages)).toContain("A private plan");

    if (!session.state.info.capabilities.includes("listSessions")) return;
    const other = await bob.create({ agent: "agent" });
    onTestFinished(() => other.detach());
    expect((await session.listAgentSessions()).length).toBe(1);
    expect(JSON.stringify(await other.listAgentSessions())).not.toContain(session.state.info.resumeToken);
  },
);
