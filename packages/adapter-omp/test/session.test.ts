import { openSession } from "@turnwise/core/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { omp, pi } from "../src/index.ts";
import { chunked, END, reply, user } from "./wire.ts";

const READY = { type: "ready", protocolVersion: 1, supportedProtocolVersions: [1, 2] };
const STATE = {
  sessionId: "s1",
  model: { provider: "mock", id: "m" },
  thinkingLevel: "off",
  autoCompactionEnabled: true,
};
const ok = ({ id, type }, data) => ({ id, type: "response", command: type, success: true, data });
const refusal = ({ id, type }, error) => ({ id, type: "response", command: type, success: false, error });
const answer = (command) => [ok(command), { type: "agent_start" }, user(command.message), reply("Fine."), END];

/** A session with an agent whose lines for each command come from `handlers`. It agrees to the rest. */
async function fake(handlers = {}, { adapter = omp(), greeting = [READY], options } = {}) {
  const written = [];
  const connect = async ({ receive }) => {
    const say = (lines) =>
      setImmediate(() => {
        for (const line of lines.flat(2))
          receive({ ch: "out", line: typeof line === "string" ? line : JSON.stringify(line) });
      });
    say(greeting);
    const write = (line) => {
      const command = JSON.parse(line);
      written.push(command);
      const usual = command.type.endsWith("_response") || command.type.endsWith("_result") ? [] : [ok(command, STATE)];
      say({ prompt: answer, ...handlers }[command.type]?.(command) ?? usual);
    };
    return { write, close: async () => {} };
  };
  const session = await openSession({ ...adapter, connect }, { cwd: process.cwd(), ...options });
  onTestFinished(() => session.close());
  return { session, written };
}

describe("the handshake", () => {
  test("takes version 2 where it is offered, and does without elsewhere", async () => {
    expect((await fake()).written[0]).toMatchObject({ type: "negotiate_protocol", protocolVersion: 2 });
    const { written } = await fake({}, { greeting: [{ type: "ready" }] });
    expect(written[0]).toMatchObject({ type: "set_subagent_subscription", level: "events" });
  });

  test("refuses an unknown version by name", async () => {
    const greeting = [{ type: "ready", protocolVersion: 3, supportedProtocolVersions: [3, 4] }];
    await expect(fake({}, { greeting })).rejects.toMatchObject({
      code: "protocol_error",
      message: expect.stringMatching(/3, 4/),
    });
  });

  test("keeps a banner as a diagnostic", async () => {
    const { session } = await fake({}, { greeting: ["Welcome!", READY] });
    expect(session.snapshot().diagnostics).toMatchObject([{ code: "invalid_json", line: "Welcome!" }]);
    expect((await session.prompt("Go.")).status).toBe("completed");
  });

  test("fails with the state, and survives the loss of anything else", async () => {
    await expect(fake({ get_state: (command) => [refusal(command, "broken")] })).rejects.toThrow("broken");
    const { session } = await fake({ get_available_models: (command) => [refusal(command, "too large")] });
    expect(session.snapshot().diagnostics).toMatchObject([{ message: "get_available_models failed: too large" }]);
  });
});

describe("without the extension", () => {
  test("a session with a policy does not open", async () => {
    await expect(fake({}, { options: { policy: () => "allow" } })).rejects.toMatchObject({ code: "unsupported" });
  });

  test("any other declares less, and its mode is fixed", async () => {
    const { session } = await fake();
    expect(session.state.info.capabilities).not.toContain("stop");
    await expect(session.setOption("mode", "write")).rejects.toMatchObject({ code: "unsupported" });
  });
});

describe("a command that fails", () => {
  test("with no id fails only the call of its name", async () => {
    const compact = () => [refusal({ type: "compact" }, "Unknown command: compact")];
    const { session } = await fake({ compact }, { adapter: pi(), greeting: [] });
    const [failed, other] = await Promise.allSettled([session.compact(), session.setOption("autoCompaction", false)]);
    expect(failed.reason).toMatchObject({ code: "agent_error", message: "Unknown command: compact" });
    expect(other.status).toBe("fulfilled");
  });

  test("after its acknowledgement refuses the prompt", async () => {
    const { session } = await fake({
      prompt: (command) => [ok(command), refusal(command, "No API key found for mock.")],
    });
    await expect(session.prompt("Go.")).rejects.toMatchObject({ code: "auth_required" });
    await session.idle();
  });

  test("because its chunks are spoilt does not hang", async () => {
    const compact = (command) => chunked(ok(command, { summary: "x".repeat(400) }), 128).toSpliced(1, 1);
    const { session } = await fake({ compact });
    await expect(session.compact()).rejects.toThrow("chunk 2 came in place of chunk 1");
  });

  test("is not written if its value is wrong", async () => {
    const { session, written } = await fake();
    const before = written.length;
    for (const [id, value] of [
      ["thinking", "extreme"],
      ["autoCompaction", "yes"],
      ["model", "bare"],
    ]) {
      await expect(session.setOption(id, value)).rejects.toMatchObject({ code: "invalid_argument" });
    }
    expect(written).toHaveLength(before);
  });
});

test("every request is answered, if only with a refusal", async () => {
  const strange = [
    { type: "extension_ui_request", id: "d1", method: "pickColour" },
    { type: "host_tool_call", id: "h1", toolName: "x" },
    { type: "host_uri_request", id: "h2", url: "db://x" },
  ];
  const { session, written } = await fake({ prompt: (command) => [strange, answer(command)] });
  await session.prompt("Go.");
  expect(written.slice(-3)).toMatchObject([
    { type: "extension_ui_response", id: "d1", cancelled: true },
    { type: "host_tool_result", id: "h1", isError: true },
    { type: "host_uri_result", id: "h2", isError: true },
  ]);
});

test("a rewind picks the right one of equal prompts, and refuses one that the agent has lost", async () => {
  let messages = ["e1", "e2", "e3"].map((entryId) => ({ entryId, text: "Same." }));
  const { session, written } = await fake({ get_branch_messages: (command) => [ok(command, { messages })] });
  const turns = [await session.prompt("Same."), await session.prompt("Same."), await session.prompt("Same.")];
  await session.rewind(turns[1].id);
  expect(written.find(({ type }) => type === "branch")).toMatchObject({ entryId: "e2" });
  expect(session.snapshot().threads[0].turns).toHaveLength(1);
  messages = [];
  await expect(session.rewind(turns[0].id)).rejects.toMatchObject({ code: "not_found" });
});

describe("the launch", () => {
  const open = (script, options) =>
    openSession(omp({ command: process.execPath, args: ["-e", script, "--"] }), { cwd: process.cwd(), ...options });

  test("of an agent that is missing says how to install it", async () => {
    const opening = openSession(pi({ command: "/no/such/pi" }), { cwd: process.cwd() });
    await expect(opening).rejects.toMatchObject({
      code: "agent_not_found",
      message: expect.stringMatching(/npm install/),
    });
  });

  test("names a missing login, and gives any other exit with its stderr", async () => {
    const dying = (words) => `console.error("${words}"); process.exitCode = 1`;
    await expect(open(dying("No models available."))).rejects.toMatchObject({ code: "auth_required" });
    await expect(open(dying("Out of cheese"))).rejects.toMatchObject({
      code: "agent_exited",
      message: expect.stringMatching(/Out of cheese/),
    });
  });

  test("refuses a mode that OMP would ignore, and a session that is not there", async () => {
    await expect(open("", { mode: "ask" })).rejects.toMatchObject({
      code: "invalid_argument",
      message: expect.stringMatching(/always-ask/),
    });
    await expect(open("", { resume: "--help" })).rejects.toMatchObject({ code: "resume_failed" });
    await expect(open("", { resume: process.cwd() })).rejects.toMatchObject({ code: "resume_failed" });
  });
});
