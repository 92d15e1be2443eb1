import { readFileSync } from "node:fs";
import { openSession } from "@turnwise/core/node";
import { conformance } from "@turnwise/testkit/vitest";
import { expect, onTestFinished, test, vi } from "vitest";
import wren from "../src/adapter.ts";
import { startWren } from "../src/wren.ts";

conformance(wren, new URL("../recordings", import.meta.url));

async function open(options = {}) {
  const server = await startWren();
  const session = await openSession(wren(), { env: { WREN_URL: server.url }, onApproval: () => "allow", ...options });
  onTestFinished(() => session.close().then(server.close));
  const commandIn = (turn) => turn?.items.find(({ kind }) => kind === "command");
  const printing = () => vi.waitUntil(() => commandIn(session.state.thread().turns.at(-1))?.output, 30_000);
  return { server, session, commandIn, printing };
}

test("an allowed command runs, and a denied one doesn't", async () => {
  const decisions = ["allow", "deny"];
  const { session, commandIn } = await open({ onApproval: () => decisions.shift() });
  const [allowed, denied] = await Promise.all([session.prompt("Count to 3"), session.prompt("Count to 4")]);

  expect(allowed).toMatchObject({ status: "completed", usage: { inputTokens: 3, outputTokens: 6 } });
  expect(commandIn(allowed)).toMatchObject({ status: "completed", output: "1\n2\n3\n", exitCode: 0 });
  expect(commandIn(denied)).toMatchObject({ status: "declined", output: "", exitCode: null });
});

test("an interrupted turn is interrupted, although Wren calls it done", async () => {
  const { session, commandIn, printing } = await open();
  const turn = session.prompt("Count to 9000");
  await printing();
  await session.interrupt();

  expect([(await turn).status, commandIn(await turn).status]).toEqual(["interrupted", "interrupted"]);
  expect((await session.prompt("Count to 1")).status).toBe("completed");
});

test("a lost connection closes the session, and an absent server is named", async () => {
  const { server, session, printing } = await open();
  const turn = session.prompt("Count to 9000");
  await printing();
  server.close();

  expect(await turn).toMatchObject({ status: "interrupted", error: { code: "agent_exited" } });
  await expect(openSession(wren({ url: server.url }))).rejects.toMatchObject({ code: "agent_not_found" });
});

test("what Wren can't do is refused", async () => {
  const { session } = await open();
  await expect(session.steer("Faster")).rejects.toMatchObject({ code: "unsupported" });
});

test("the adapter is under 150 lines, and the guide quotes it as it is", () => {
  const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8").replaceAll("\r\n", "\n");
  const source = read("../src/adapter.ts");

  expect(source.split("\n").length).toBeLessThan(150);
  expect(read("../../../docs/writing-an-adapter.md")).toContain(source);
});
