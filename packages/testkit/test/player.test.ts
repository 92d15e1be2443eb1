import { readFileSync } from "node:fs";
import { openSession } from "@turnwise/core/node";
import { checkEvents, compareTruth, loadRecordings, playRecording, recordedPrompts } from "@turnwise/testkit";
import { expect, onTestFinished, test, vi } from "vitest";
import { toy } from "./toy.ts";

const [cutShort, survey] = loadRecordings(new URL("recordings", import.meta.url));

async function open(adapter, options) {
  const session = await openSession(adapter, options);
  onTestFinished(() => session.close());
  return session;
}

const waitFor = (find) => vi.waitUntil(find, { timeout: 30_000, interval: 5 });

test("plays to the recording's truth, with the app's own prompts, ids and answers", async () => {
  const events = [];
  const agent = playRecording(toy(), readFileSync(survey.path, "utf8"));
  const session = await open(agent, { onEvent: (event) => events.push(event), onApproval: () => "allow" });
  expect(session.state.thread().turns).toEqual([]);

  const turn = await session.prompt("My own words", { id: "mine" });
  expect(turn.items[0]).toMatchObject({ id: "mine", text: "My own words" });
  await session.idle();
  expect(session.state.thread().turns).toHaveLength(1);
  await session.prompt("More");

  expect(compareTruth(survey.truth, session.snapshot())).toEqual([]);
  expect(checkEvents(events)).toEqual([]);
  expect(session.snapshot()).toMatchObject({ status: "open", diagnostics: [] });
  await expect(session.prompt("One too many")).rejects.toThrow("The recording has only 2 prompt(s).");
});

test("waits at a request, and refuses what the recording doesn't hold", async () => {
  const session = await open(playRecording(toy(), survey.recording));
  const turn = session.prompt("Go");
  const request = await waitFor(() => session.state.requests[0]);

  await expect(session.answer(request.id, { optionId: "deny" })).rejects.toThrow("this request is allowed");
  await expect(session.interrupt()).rejects.toMatchObject({ code: "unsupported" });
  await expect(session.compact()).rejects.toMatchObject({ code: "unsupported" });
  expect(session.state.item("x").status).toBe("running");
  await session.answer(request.id, { optionId: "allow" });
  expect((await turn).status).toBe("completed");
});

test.each([
  ["a handler", { onApproval: () => "deny", onListenerError() {} }],
  ["a policy", { policy: () => ({ deny: "No" }), policyKinds: [] }],
])("fails, and says why, when %s answers otherwise than the recording", async (_, options) => {
  const session = await open(playRecording(toy(), survey.recording), options);
  expect((await session.prompt("Go")).status).not.toBe("completed");
  expect(session.state.error.message).toContain("In the recording, this request is allowed, not denied.");
});

test("waits for an interrupt and a steer, and dies where the agent did", async () => {
  const session = await open(playRecording(toy(), cutShort.recording));
  const first = session.prompt("Wait");
  await waitFor(() => session.state.item("x"));
  await session.interrupt();
  expect((await first).status).toBe("interrupted");

  const second = session.prompt("Again");
  await waitFor(() => session.state.thread().turns[1]);
  await expect(session.interrupt()).rejects.toThrow("this turn is not interrupted");
  expect((await session.steer("Hurry")).id).toBe((await second).id);
  await waitFor(() => session.state.status === "closed");
  expect(session.state.error.code).toBe("agent_exited");
});

test("keeps the recorded pauses at real speed", async () => {
  const session = await open(playRecording(toy(), survey.recording, { speed: 1 }), { onApproval: () => "allow" });
  await session.prompt("Go");
  const { startedAt, endedAt } = await session.prompt("And?");
  expect(endedAt).toBeGreaterThan(startedAt);
  expect(endedAt - session.state.thread().turns[0].endedAt).toBeGreaterThanOrEqual(300);
});

test("one agent plays for several sessions at once", async () => {
  const agent = playRecording(toy(), survey.recording);
  const [one, two] = await Promise.all([1, 2].map(() => open(agent, { onApproval: () => "allow" })));
  await one.prompt("Go");
  expect(two.state.thread().turns).toEqual([]);
  expect((await two.prompt("Go")).status).toBe("completed");
});

test("lists the recorded prompts", () => {
  expect(recordedPrompts(toy(), cutShort.recording)).toEqual(["Wait.", "Wait again.", "Hurry."]);
});

test("refuses another protocol's recording, and a speed that is none", () => {
  expect(() => playRecording({ ...toy(), protocol: "other" }, survey.recording)).toThrow("protocol is toy");
  expect(() => playRecording(toy(), survey.recording, { speed: 0 })).toThrow("`speed`");
});
