import { readFileSync } from "node:fs";
import { join } from "node:path";
import { codex } from "@turnwise/adapter-codex";
import { runAgent } from "@turnwise/bridge-ag-ui";
import { traceSession } from "@turnwise/bridge-otel";
import { createClient } from "@turnwise/client";
import { createServer } from "@turnwise/server";
import { listen } from "@turnwise/server/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { createSandbox, playRecording } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../packages/bridge-ag-ui/test/client.ts";
import { Chat } from "../packages/bridge-ai-sdk/test/client.ts";
import { startSdk } from "../packages/bridge-otel/test/sdk.ts";

/** A stored session over HTTP, whose state lags behind its commands. Its agent asks one approval, to be denied. */
async function remoteSession() {
  const file = new URL("../test-fixtures/recordings/codex/shell-denied.jsonl", import.meta.url);
  const agents = { codex: { adapter: playRecording(codex(), readFileSync(file, "utf8")) } };
  const sandbox = await createSandbox();
  const store = await openSqliteStore({ path: join(sandbox.home, "sessions.db") });
  const token = crypto.randomUUID();
  const listener = await listen(createServer({ token, store, agents, directories: [sandbox.cwd] }));
  const session = await createClient({ url: listener.url, token }).create({ agent: "codex" });
  onTestFinished(async () => {
    session.detach();
    await listener.close();
    await store.close();
    await sandbox.remove();
  });
  return session;
}

test("the AI SDK bridge, on a session over HTTP", async () => {
  const chat = new Chat(await remoteSession());
  await chat.sendMessage({ text: "Make the marker." });
  await chat.addToolApprovalResponse({ id: chat.calls[0].approval.id, approved: false });
  await expect
    .poll(() => [chat.status, chat.lastMessage.metadata.status], { timeout: 60_000 })
    .toEqual(["ready", "completed"]);
  expect(chat.calls).toMatchObject([{ state: "output-denied" }]);
});

test("the AG-UI and OpenTelemetry bridges, on a session over HTTP", async () => {
  const session = await remoteSession();
  const { tracer, spans } = startSdk();
  const stop = traceSession(session, { tracer });
  const { run } = connect((input) => runAgent(session, input));
  const [{ id }] = (await run({ text: "Make the marker." })).outcome.interrupts;
  expect((await run({ resume: [{ interruptId: id, status: "cancelled" }] })).outcome).toEqual({ type: "success" });
  stop();
  expect(spans().map(({ attributes }) => attributes["turnwise.status"])).toEqual(["declined", "completed"]);
});
