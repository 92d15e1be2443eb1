/** What the decoder writes and reports for the runtime's commands, with no runtime around it. */
import { describe, expect, test } from "vitest";
import { codex } from "../src/index.ts";
import { command, message, OPENED, prompt, ROOT, turnOf } from "./wire.ts";

const HOOK = { key: "k", source: "sessionFlags", statusMessage: "turnwise policy", enabled: true, currentHash: "h" };
const hooksOf = (...hooks) => ({ data: [{ hooks }] });

/** A decoder after its handshake. `results` answers its calls, and an `Error` there refuses one. */
function started({ options = {}, ...context } = {}, results = {}, own = {}) {
  const [facts, written, frames] = [[], [], []];
  const answers = {
    "model/list": { data: [] },
    "hooks/list": hooksOf({ ...HOOK, trustStatus: "trusted" }),
    "thread/start": OPENED,
    "thread/resume": OPENED,
    "thread/fork": OPENED,
    "turn/start": { turn: { id: "t" } },
    ...results,
  };
  function write(line) {
    const sent = JSON.parse(line);
    const result = answers[sent.method] ?? {};
    written.push(sent);
    frames.push(["in", sent]);
    if (!sent.method || sent.id === undefined) return;
    frames.push([
      "out",
      { id: sent.id, ...(result instanceof Error ? { error: { message: result.message } } : { result }) },
    ]);
  }
  const report = (fact) => facts.push(fact);
  const decoder = codex(own).createDecoder({ cwd: "/project", folders: [], options, report, write, ...context });
  function act(step) {
    step();
    for (let frame = frames.shift(); frame; frame = frames.shift()) {
      decoder.decode({ t: 0, ch: frame[0], line: JSON.stringify(frame[1]) });
    }
  }
  const send = (each) => act(() => decoder.encode({ id: "c1", ...each }));
  send({ type: "start" });
  return {
    send,
    written,
    close: () => act(() => decoder.close()),
    allow: (id) => act(() => decoder.respond({ type: "policy.verdict", id })),
    agent(...lines) {
      for (const line of lines) act(() => frames.push(["out", line]));
    },
    facts: (...types) => facts.filter(({ type }) => types.includes(type)),
    calls: (method) => written.filter((each) => each.method === method).map(({ params }) => params),
  };
}

const parts = [{ type: "text", text: "Go" }];
const turn = turnOf(ROOT, "t");

describe("a prompt", () => {
  const object = (properties, more = {}) => ({
    type: "object",
    properties,
    required: Object.keys(properties),
    ...more,
  });
  const word = { type: "string" };

  function sentWith(schema) {
    const talk = started();
    talk.send({ type: "prompt", parts, output: { schema, instructions: "Answer in JSON" } });
    const [{ outputSchema, input }] = talk.calls("turn/start");
    return [outputSchema, input.length];
  }

  test("has a schema that can be strict sent as one", () => {
    const shut = { additionalProperties: false };
    const schema = object({ list: { type: "array", items: object({ word }) } }, { $schema: "any" });
    expect(sentWith(schema)).toEqual([object({ list: { type: "array", items: object({ word }, shut) } }, shut), 1]);
  });

  test.each([
    ["an optional field", object({ word }, { required: [] })],
    ["a list at its root", { type: "array", items: word }],
    ["a record", object({ map: { type: "object", additionalProperties: word } })],
    ["a field of any type", object({ any: {} })],
    ["oneOf", object({ either: { oneOf: [word] } })],
  ])("with %s in its schema gets the instructions", (_, schema) => {
    expect(sentWith(schema)).toEqual([undefined, 2]);
  });

  test("follows its context, which is no prompt, and doesn't run without it", () => {
    const talk = started({}, { "thread/inject_items": new Error("Too long") });
    talk.send({ type: "prompt", parts, context: "Earlier" });

    const items = [{ role: "user", content: [{ text: "Earlier" }] }];
    expect(talk.written.slice(-2)).toMatchObject([{ params: { items } }, { method: "turn/start" }]);
    expect(talk.facts("prompt.sent", "fatal")).toMatchObject([{ type: "fatal" }, { text: "Go" }]);
  });

  test("that Codex has not begun is interrupted before the session is closed", () => {
    const talk = started();
    talk.send({ type: "prompt", parts });
    talk.close();
    talk.agent(turn.start);
    expect([talk.calls("turn/interrupt").length, talk.facts("closed").length]).toEqual([1, 0]);
    talk.agent(turn.end("interrupted"));
    expect(talk.facts("closed")).toHaveLength(1);
  });
});

describe("a reopened session", () => {
  const shown = (checkpoint, ...ids) => ({ checkpoint, items: ids.map((id) => ({ kind: "user", id })) });
  const held = (id, ...texts) => ({ id, status: "interrupted", items: texts.map((text) => prompt(text, text)) });
  const unsent = (id) => ({ id, parts: [{ type: "text", text: id }] });
  const reopened = (previous, data, fork = false) =>
    started(
      { options: { resume: ROOT, fork }, previous: { unsent: [], ...previous } },
      { "thread/turns/list": { data } },
    );

  test("learns of the prompts that Codex lost, latest first", () => {
    const talk = reopened({ turns: [shown("1", "a", "b"), shown("2", "c"), shown("3", "d")] }, [
      held("1", "a"),
      held("2"),
    ]);
    expect(talk.facts("prompt.lost", "ready").map(({ id }) => id)).toEqual(["d", "c", "b", undefined]);
    expect(talk.calls("thread/revert")).toEqual([{ threadId: ROOT, beforeTurnId: "2" }]);
  });

  test("learns of the unsent prompts that Codex holds", () => {
    const previous = { turns: [shown("1", "a")], unsent: ["b", "c", "d"].map(unsent) };
    expect(reopened(previous, [held("1", "a", "b"), held("2", "c")]).facts("prompt.found", "turn.start")).toEqual([
      { type: "prompt.found", id: "b" },
      { type: "prompt.found", id: "c", checkpoint: "2" },
    ]);
  });

  test("shows the turns that went on without it, which a fork forgets", () => {
    const previous = { turns: [shown("1", "a"), shown("2")] };
    const data = [held("1", "a"), held("2", "Answer again"), held("3", "c")];
    expect(reopened(previous, data).facts("turn.start", "history")).toMatchObject([{ id: "3" }]);
    const fork = reopened(previous, data, true);
    expect(fork.calls("thread/revert")).toEqual([{ threadId: ROOT, beforeTurnId: "3" }]);
    expect(fork.facts("turn.start", "rewind", "ready")).toEqual([{ type: "ready" }]);
  });

  test("starts afresh only if the thread that is missing had no answer", () => {
    const missing = (turns) =>
      started(
        { options: { resume: ROOT }, previous: { turns, unsent: [] } },
        { "thread/resume": new Error("no rollout found") },
      );
    expect(missing([shown("1", "a")]).facts("prompt.lost", "ready", "fatal")).toMatchObject([
      { id: "a" },
      { type: "ready" },
    ]);
    expect(missing([{ items: [{ kind: "assistant" }] }]).facts("fatal")).toMatchObject([
      { error: { code: "resume_failed" } },
    ]);
  });
});

describe("a policy", () => {
  const call = { session_id: ROOT, turn_id: "t", cwd: "/project", tool_use_id: "c" };
  const check = (tool_name, tool_input) => {
    return { method: "turnwise/check", params: { id: "k1", files: {}, call: { ...call, tool_name, tool_input } } };
  };

  test("is refused where Codex won't run its hook, and trusts no other", () => {
    const copy = { ...HOOK, key: "theirs", source: "project", trustStatus: "trusted" };
    const talk = started({ policy: true }, { "hooks/list": hooksOf(copy, { ...HOOK, trustStatus: "untrusted" }) });
    expect(talk.calls("thread/start")[0].config["hooks.state"]).toEqual({ k: { enabled: true, trusted_hash: "h" } });
    expect(talk.facts("ready", "fatal")).toMatchObject([{ error: { code: "unsupported" } }]);
  });

  test("ends the session if a call gets past the hook", () => {
    const talk = started({ policy: true });
    talk.agent(turn.start, turn.completed(message("m", "Hi")), turn.started(command("c")));
    expect(talk.facts("fatal")).toHaveLength(1);
  });

  test("lacks the kinds that the app's own overrides hide", () => {
    const { policyKinds } = codex({ config: { web_search: "live", features: { unified_exec_tty: true } } });
    expect(policyKinds).toEqual(["read", "write", "tool", "subagent"]);
  });

  test.each([
    ["untrusted", {}, 0],
    ["untrusted", { reason: "Retry without the sandbox?" }, 1],
    ["untrusted", { kind: "humanCommand" }, 1],
    ["on-request", {}, 1],
  ])("in mode %s answers for an approval with %j only if it stays in the sandbox", (approvalPolicy, more, asked) => {
    const talk = started({ policy: true }, { "thread/start": { ...OPENED, approvalPolicy } });
    talk.agent(turn.start, check("Bash", { command: "ls" }));
    talk.allow("k1");
    talk.agent(
      turn.started(command("c")),
      turn.ask(0, "item/commandExecution/requestApproval", { itemId: "c", ...more }),
    );
    expect(talk.facts("request").every(({ needsPerson }) => needsPerson)).toBe(true);
    expect([talk.facts("request").length, talk.written.filter(({ result }) => result).length]).toEqual([
      asked,
      1 - asked,
    ]);
  });

  test.each([
    ["apply_patch", "*** Begin Patch\r\n \u0085*** Delete File: ../a \r\n*** End Patch", { changes: [{ path: "/a" }] }],
    ["apply_patch", "*** Update File: a\n*** Move to: /b", { changes: [{ path: "/project/a", movedTo: "/b" }] }],
    ["Bash", "apply_patch <<'E'\n*** Delete File: a\nE\nrm b\nE", { kind: "command" }],
    ["Bash", "apply_patch <<E\n*** Add File: a\n+$(rm b)\nE", { kind: "command" }],
  ])("sees all that %s %j does", (tool, text, item) => {
    const talk = started({ policy: true });
    talk.agent(turn.start, check(tool, { command: text }));
    expect(talk.facts("item", "policy.check")).toMatchObject([item, { id: "k1", item: "t/c" }]);
  });
});

test("a probe opens no thread, and tells of a missing login", () => {
  const results = {
    "account/read": { requiresOpenaiAuth: true },
    "model/list": { data: [{ model: "m", isDefault: true }] },
  };
  const talk = started({ probing: true }, results);
  const info = Object.assign({}, ...talk.facts("info"));

  expect([info.auth.loggedIn, info.configOptions[0].value]).toEqual([false, "m"]);
  expect([talk.calls("thread/start").length, talk.facts("ready").length]).toEqual([0, 1]);
});

test("with no settings, the user's servers, hooks and permissions are overridden, and the app's stay", () => {
  const layers = [{ name: { type: "user" }, config: { mcp_servers: { theirs: {} } } }];
  const results = {
    "config/read": { config: { projects: { "/": { trust_level: "trusted" } } }, layers },
    "hooks/list": hooksOf({ ...HOOK, source: "user", trustStatus: "trusted" }),
  };
  const talk = started({ options: { settings: "none" } }, results, { config: { features: { apps: true } } });

  expect(talk.calls("thread/start")[0].config).toMatchObject({
    "mcp_servers.theirs.enabled": false,
    "hooks.state": { k: { enabled: false } },
    "features.apps": true,
    approval_policy: "on-request",
    projects: { "/": { trust_level: "untrusted" }, "/project": { trust_level: "untrusted" } },
  });
});
