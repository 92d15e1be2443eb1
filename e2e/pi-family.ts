/** The live tests that pi and OMP share, beyond the testkit's. */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Item, ItemOf, Snapshot } from "@turnwise/core";
import type { Importer } from "@turnwise/core/adapter";
import { openSession, readTranscript, tool } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { type AgentSetup, gate, type Rig, startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";

/** A PNG of one pixel. */
const PIXEL = {
  type: "image",
  mediaType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
} as const;

/** The items of one kind, in all threads. */
export function itemsOf<Kind extends Item["kind"]>(snapshot: Snapshot, kind: Kind): ItemOf<Kind>[] {
  const items = snapshot.threads.flatMap(({ turns }) => turns.flatMap((turn) => turn.items));
  return items.filter((item): item is ItemOf<Kind> => item.kind === kind);
}

/** The messages of the model's last scripted request, as one text. */
export function lastHeard({ model }: Pick<Rig, "model">): string {
  return JSON.stringify(model.requests.findLast(({ side }) => !side)?.messages);
}

export function familyScenarios(setup: AgentSetup, importer: Importer): void {
  test("output that imitates the agent's wrappers is kept to the byte", async () => {
    const rig = await startRig(setup);
    onTestFinished(() => rig.close());
    const outputs = [
      "(no output)",
      "built\n\nWall time: 9.99 seconds",
      "x\n\nCommand exited with code 7",
      "[Command cancelled]\nmore\n",
      "see\n[raw output: artifact://1]\n",
      "",
    ];
    const calls = outputs.map((text, index) => rig.tools.shell(`printf %s '${text}'; exit ${index % 2}`));
    rig.model.script("imitate", ...calls.map((call) => ({ calls: [call] })), "Done.");
    const session = await rig.open();
    await session.prompt("imitate");
    expect(itemsOf(session.snapshot(), "command")).toMatchObject(
      outputs.map((output, index) => ({ output, exitCode: index % 2, truncated: false })),
    );
  });

  test("a steer that an interrupt overtakes stays unsent, and the model never gets it", async () => {
    const rig = await startRig(setup);
    onTestFinished(() => rig.close());
    const stall = gate();
    rig.model.script("begin", { text: "Thinking", hold: stall });
    rig.model.script("go on", "Going.");
    const session = await rig.open();
    const first = session.prompt("begin");
    await stall.reached;
    await expect.poll(() => itemsOf(session.snapshot(), "assistant"), { timeout: 30_000 }).toHaveLength(1);
    const steers = Promise.allSettled([
      session.steer("turn left"),
      session.steer([{ type: "text", text: "turn right" }, PIXEL]),
    ]);
    await session.interrupt();
    expect((await first).status).toBe("interrupted");
    expect(await steers).toMatchObject([{ status: "rejected" }, { status: "rejected" }]);
    await session.idle();
    await session.prompt("go on");
    expect(session.snapshot().unsent).toMatchObject([
      { parts: [{ text: "turn left" }] },
      { parts: [{ text: "turn right" }, PIXEL] },
    ]);
    expect(JSON.stringify(rig.model.requests)).not.toMatch(/turn (left|right)/);
  });

  test("a session file imports, resumes and rewinds, and a file that is gone or is no session does not resume", async () => {
    const rig = await startRig(setup);
    onTestFinished(() => rig.close());
    rig.model.script("first", { calls: [rig.tools.shell("echo one")] }, "Ran it.");
    rig.model.script("second", "Noted.");
    rig.model.script("third", "Still here.");
    const session = await rig.open();
    await session.prompt("first");
    await session.prompt("second");
    await session.close();

    const imported = (await readTranscript([importer], session.state.info.resumeToken ?? "")).snapshot();
    const outline = ({ threads }: Snapshot): unknown =>
      threads[0]?.turns.map(({ status, usage, items }) => ({ status, usage, kinds: items.map(({ kind }) => kind) }));
    expect(outline(imported)).toEqual(outline(session.snapshot()));
    expect(itemsOf(imported, "command")).toMatchObject([{ output: "one\n", exitCode: 0 }]);

    const resumed = await rig.open({ resume: imported.info.resumeToken });
    expect(resumed.state.info.agentSessionId).toBe(imported.info.agentSessionId);
    const third = await resumed.prompt("third");
    const lastSeen = (): string[] | undefined =>
      rig.model.requests
        .findLast(({ side }) => !side)
        ?.messages.flatMap(({ role, text }) => (role === "assistant" && text ? [text] : []));
    expect(lastSeen()).toEqual(["Ran it.", "Noted."]);
    await resumed.rewind(third.id);
    await resumed.prompt("third");
    expect(lastSeen()).toEqual(["Ran it.", "Noted."]);

    for (const resume of [join(rig.sandbox.cwd, "gone.jsonl"), await rig.sandbox.write("notes.jsonl", "{}\n")]) {
      await expect(rig.open({ resume })).rejects.toMatchObject({ code: "resume_failed" });
    }
  });

  test("a rewind with a prompt just behind it keeps the model, the app's tools and the policy", async () => {
    const rig = await startRig(setup);
    onTestFinished(() => rig.close());
    const { sandbox, tools, model } = rig;
    await sandbox.write("~/secret.txt", "gooseberry");
    const calls = [
      { name: "app__read", input: {} },
      { name: "read", input: { path: "~/secret.txt" } },
      tools.shell("touch ran"),
    ];
    model.script("forget this", "Said.");
    model.script("try all", { text: "Trying.", calls }, "Tried.");
    const session = await rig.open({
      // The name is that of one of the agent's own tools.
      tools: { read: tool({ description: "Looks", input: { type: "object" }, run: () => [PIXEL] }) },
      policy: ({ item }) => (item.kind === "tool" && item.server === "app" ? "allow" : { deny: "Not here" }),
    });
    const first = await session.prompt("forget this");
    const [, , turn] = await Promise.all([
      session.setOption("model", "mock/second"),
      session.rewind(first.id),
      session.prompt("try all"),
    ]);
    expect(lastHeard(rig)).not.toMatch(/forget this|gooseberry/);
    expect(turn.model).toBe("mock/second");
    expect(existsSync(join(sandbox.cwd, "ran"))).toBe(false);
    await session.close();

    const imported = await readTranscript([importer], session.state.info.resumeToken ?? "");
    for (const { threads, diagnostics } of [session.snapshot(), imported.snapshot()]) {
      expect(diagnostics).toEqual([]);
      expect(threads[0]?.turns.flatMap(({ items }) => items)).toMatchObject([
        { text: "try all" },
        { text: "Trying." },
        { name: "read", server: "app", status: "completed", images: [{ type: "image" }] },
        { name: "read", status: "declined", error: "Not here" },
        { kind: "command", status: "declined", error: "Not here" },
        { text: "Tried." },
      ]);
    }
    expect(itemsOf(session.snapshot(), "tool")[1]?.reads).toEqual([join(sandbox.home, "secret.txt")]);
  });

  test("a session that is killed in its first turn reopens, and a hand-over's context is no prompt", async () => {
    const rig = await startRig(setup);
    onTestFinished(() => rig.close());
    const store = await openSqliteStore({ path: join(rig.sandbox.home, "sessions.db") });
    onTestFinished(() => store.close());
    const stall = gate();
    rig.model.script("marzipan", { before: stall });
    for (const prompt of ["nougat", "recall"]) rig.model.script(prompt, "Noted.");
    const killed = await rig.open({
      store,
      tools: { idle: tool({ description: "Waits", input: { type: "object" }, run: () => "" }) },
    });
    const cut = killed.prompt("marzipan").catch(() => {});
    await stall.reached;
    await expect.poll(() => itemsOf(killed.snapshot(), "user"), { timeout: 30_000 }).toHaveLength(1);
    process.kill(killed.pid as number, "SIGKILL");
    await cut;
    await killed.close();
    const extensions = (): string[] =>
      readdirSync(join(rig.sandbox.home, `.${setup.name}`)).filter((name) => name.startsWith("turnwise"));
    expect(extensions()).toEqual([]);

    const again = await rig.open({ store, reopen: killed.id });
    await again.prompt("nougat");
    const shown = itemsOf(again.snapshot(), "user").some(({ text }) => text === "marzipan");
    expect([lastHeard(rig).includes("marzipan"), again.snapshot().unsent === undefined]).toEqual([shown, shown]);
    await again.close();

    const other = { ...rig.adapter, name: "other" };
    const next = await openSession(other, { ...rig.options, store, reopen: killed.id, handOver: true });
    onTestFinished(() => next.close());
    await next.prompt("recall");
    expect(lastHeard(rig)).toMatch(/nougat.*recall/);
    await next.close();
    expect(itemsOf(next.snapshot(), "user").at(-1)?.text).toBe("recall");
    const imported = (await readTranscript([importer], next.state.info.resumeToken ?? "")).snapshot();
    expect(JSON.stringify(imported.threads)).not.toContain("nougat");
    expect(extensions()).toEqual([]);
  });
}
