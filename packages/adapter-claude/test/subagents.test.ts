import { appendFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Frame } from "@turnwise/core";
import { describe, expect, test } from "vitest";
import {
  assistant,
  converse,
  decoded,
  framesOf,
  itemsOf,
  messageOf,
  out,
  play,
  replayed,
  result,
  system,
  temporaryFolder,
  textsOf,
  toolResult,
  toolUse,
  treeOf,
  until,
} from "./helpers.ts";

const childOf = (snapshot) => itemsOf(treeOf(snapshot), "subagent")[0];

/** The frames up to the first whose message has these fields, and the rest. */
function splitAfter(frames: Frame[], fields: object): [Frame[], Frame[]] {
  const index = frames.findIndex((frame) => expect.objectContaining(fields).asymmetricMatch(messageOf(frame)));
  expect(index).toBeGreaterThan(0);
  return [frames.slice(0, index + 1), frames.slice(index + 1)];
}

const LAUNCH = [
  toolUse("call", "Agent", { description: "Survey", prompt: "Look around" }),
  system("task_started", { task_id: "a1", tool_use_id: "call", task_type: "local_agent", is_backgrounded: true }),
];
const acknowledgement = (fields = {}) =>
  toolResult("call", "Async agent launched", {
    tool_use_result: { status: "async_launched", agentId: "a1", ...fields },
  });
const notification = (fields = {}) =>
  system("task_notification", { task_id: "a1", tool_use_id: "call", status: "completed", ...fields });
const CHILD = { parent_tool_use_id: "call", agent_id: "a1" };

/** A live session whose turn has launched a background subagent, and the place of that one's transcript. */
async function launched() {
  const live = await converse();
  const transcript = join(live.projects, "-project", "session", "subagents", "agent-a1.jsonl");
  mkdirSync(dirname(transcript), { recursive: true });
  await live.begin();
  live.say(...LAUNCH);
  const append = (row: object) => appendFileSync(transcript, `${JSON.stringify({ ...row, agentId: "a1" })}\n`);
  return { ...live, transcript, append, child: () => childOf(live.session.snapshot()) };
}

describe("a background subagent", () => {
  test("the child's turn outlives the parent's", () => {
    const [parentsTurn, rest] = splitAfter(framesOf("subagent-background"), { type: "result" });
    const { snapshot: midway, push } = play(parentsTurn);
    expect(midway.threads[0].turns).toMatchObject([{ origin: "user", status: "completed" }]);
    expect(childOf(midway)).toMatchObject({ status: "running", background: true, turns: [{ status: "running" }] });
    expect(midway.idle).toBe(false);

    const end = push(...rest);
    expect(childOf(end)).toMatchObject({ status: "completed", summary: "Both checks passed." });
    expect(end.threads[1].turns).toMatchObject([{ id: midway.threads[1].turns[0].id, status: "completed" }]);
    expect(itemsOf(end.threads[1]).map(({ text, output }) => text ?? output)).toEqual([
      "Survey the project and report.",
      "Starting the survey.",
      "first-check",
      "second-check",
      "Both checks passed.",
    ]);
    expect(textsOf(end)).not.toContain("Starting the survey.");
  });

  test("closing the session interrupts it", async () => {
    const { session, say, child } = await launched();
    say(acknowledgement(), result(), toolUse("sleep", "Bash", { command: "sleep 60" }, CHILD));
    const ends = [];
    session.subscribe((event) => /ended|closed/.test(event.type) && ends.push([event.type, event.status]));
    const idle = session.idle();
    await session.close();
    await idle;

    expect(child()).toMatchObject({ status: "interrupted", turns: [{ status: "interrupted" }] });
    expect(itemsOf(child(), "command")).toMatchObject([{ status: "interrupted", exitCode: null }]);
    expect(session.state.thread()?.turns).toMatchObject([{ status: "completed" }]);
    expect(ends).toEqual([
      ["item.ended", "interrupted"],
      ["turn.ended", "interrupted"],
      ["item.ended", "interrupted"],
      ["session.closed", undefined],
    ]);
  });

  test("a late item opens no turn", () => {
    const frames = framesOf("subagent-background").filter(({ ch }) => ch !== "exit");
    const { snapshot, events, push } = play(frames);
    expect(childOf(snapshot).status).toBe("completed");
    const seen = events.length;
    const file = frames.findLast(({ ch }) => ch === "file");
    const { agentId } = messageOf(file);

    const end = push(out(assistant("Late on stdout.", { parent_tool_use_id: "toolu_0001" }), 9000), {
      ...file,
      t: 9001,
      line: JSON.stringify(assistant("Late in the file.", { agentId })),
    });
    expect(childOf(end)).toMatchObject({ status: "completed", turns: [{ status: "completed" }] });
    expect(textsOf(childOf(end))).toEqual(expect.arrayContaining(["Late on stdout.", "Late in the file."]));
    expect(events.slice(seen).filter(({ type }) => type.startsWith("turn."))).toEqual([]);
  });

  test("the terminal status waits for the tail's last lines and the feeds are deduped", () => {
    // Here the child's texts are in the file alone, and its command is on both feeds.
    const [reported, rest] = splitAfter(framesOf("subagent-foreground-plain"), { subtype: "task_notification" });
    const { snapshot: held, events, push } = play(reported);
    expect(childOf(held)).toMatchObject({ status: "running", turns: [{ status: "running" }] });
    expect(textsOf(childOf(held))).toEqual(["Counting now."]);

    const child = childOf(push(...rest));
    expect(itemsOf(child).map(({ text, command }) => text ?? command)).toEqual([
      "Count the words and report.",
      "Counting now.",
      "echo one two three | wc -w",
      "There are three words.",
    ]);
    const endOf = ({ id }) => events.findIndex((event) => event.type === "item.ended" && event.itemId === id);
    expect(endOf(child)).toBeGreaterThan(endOf(itemsOf(child).at(-1)));
  });

  test("an explicit path doesn't replay a discovered transcript", async () => {
    const { session, frames, say, transcript, append, child } = await launched();
    append(assistant("First."));
    await until(() => textsOf(child()).length === 1);

    const link = join(temporaryFolder(), "a1.output");
    symlinkSync(transcript, link);
    const last = assistant("Last.");
    say(acknowledgement({ outputFile: link }), result());
    append(last);
    say(notification({ output_file: link, summary: "Last.", report_message_uuids: [last.uuid] }));
    await until(() => child().status === "completed");
    await session.close();

    expect(textsOf(child())).toEqual(["First.", "Last."]);
    expect(frames.filter(({ ch }) => ch === "file").map(({ path }) => path)).toEqual([transcript, transcript]);
  });

  test("a transcript that is not where it should be is found by the path that the agent names", async () => {
    const { projects, say, child } = await launched();
    const moved = join(projects, "agent-a1.jsonl");
    writeFileSync(moved, `${JSON.stringify(assistant("Found."))}\n`);
    say(acknowledgement({ outputFile: moved }));
    await until(() => textsOf(child()).length > 0);
    expect(textsOf(child())).toEqual(["Found."]);
  });

  test("a path outside Claude Code's own folder is not read", async () => {
    const { session, frames, say, child } = await launched();
    const outside = join(temporaryFolder(), "agent-a1.jsonl");
    writeFileSync(outside, `${JSON.stringify(assistant("Private."))}\n`);
    say(acknowledgement({ outputFile: outside }));
    await until(() => session.snapshot().diagnostics.length > 0);

    expect(session.snapshot().diagnostics).toMatchObject([{ code: "file_refused" }]);
    expect(frames.filter(({ ch }) => ch === "file")).toEqual([]);
    expect(textsOf(child())).toEqual([]);
  });

  test("a transcript that never appears doesn't hold the end for good", async () => {
    const { say, child } = await launched();
    say(acknowledgement(), result(), notification({ summary: "Done.", report_message_uuids: ["never"] }));
    await until(() => child().status !== "running");
    expect(child()).toMatchObject({ status: "completed", summary: "Done." });
  });

  test("the session is not idle between the notification and the turn that it starts", () => {
    const frames = framesOf("subagent-background").filter(({ ch }) => ch !== "file");
    const [reported, rest] = splitAfter(frames, { subtype: "task_notification" });
    const { events, push } = play(reported);
    push(...rest);
    const lastTurnEnd = events.findLastIndex(({ type }) => type === "turn.ended");
    expect(events.slice(0, lastTurnEnd).filter((event) => event.idle)).toEqual([]);
  });
});

describe("a subagent's report", () => {
  test("a hand-back is the summary, shown once, and its echo is no prompt", () => {
    const snapshot = decoded(
      ...LAUNCH,
      acknowledgement(),
      toolUse("back", "SubagentHandback", { message: "All clear." }, CHILD),
      toolResult("back", '{"success":true}', CHILD),
      notification({ summary: "The report was delivered as a message.", handback_report: { text: "All clear." } }),
      { type: "user", message: { content: "A message: All clear." }, isReplay: true, origin: { kind: "peer" } },
      result(),
    );
    expect(itemsOf(snapshot)).toMatchObject([{ kind: "subagent", status: "completed", summary: "All clear." }]);
    expect(itemsOf(childOf(snapshot))).toMatchObject([{ kind: "user", text: "Look around" }]);
  });

  test("without a structured result, the wrapper is taken off the text", () => {
    const text =
      "[Subagent hand-back] A warning. The report follows:\n  One\n    two\nagentId: a1 (more)\n<usage></usage>";
    expect(childOf(decoded(LAUNCH[0], toolResult("call", [{ type: "text", text }]))).summary).toBe("One\n  two");
  });

  test("a stopped child has none, although its notification repeats the description", () => {
    const child = childOf(replayed("subagent-stopped"));
    expect(child.status).toBe("interrupted");
    expect(child.summary).toBeUndefined();
  });

  test("a failed child's error is on its item and its turn", () => {
    const message = expect.stringContaining("The scripted model refuses");
    expect(childOf(replayed("subagent-failed"))).toMatchObject({ error: message, turns: [{ error: { message } }] });
  });
});

test("a child's usage is its own, at the full count that only its file has", () => {
  const { threads } = replayed("subagent-foreground");
  expect(threads.map(({ turns }) => turns[0].usage)).toMatchObject([
    { inputTokens: 200, outputTokens: 40 },
    { inputTokens: 200, outputTokens: 40 },
  ]);
});

test("a child's approval comes while no turn runs, and belongs to the child's thread", () => {
  const request = expect.objectContaining({ subtype: "can_use_tool" });
  const [asked] = splitAfter(framesOf("subagent-permission"), { request });
  const { snapshot } = play(asked);
  const [command] = itemsOf(snapshot.threads[1], "command");
  expect(snapshot.threads[0].turns).toMatchObject([{ status: "completed" }]);
  expect(snapshot.requests).toMatchObject([{ kind: "approval", threadId: snapshot.threads[1].id, itemId: command.id }]);
});

test("an ambient watcher is not work", () => {
  const snapshot = decoded(
    toolUse("watch", "Monitor", { command: "tail -f log" }),
    system("task_started", { task_id: "m1", tool_use_id: "watch", task_type: "monitor", ambient: true }),
    toolResult("watch", "Monitor started", { tool_use_result: { taskId: "m1", persistent: true } }),
    result(),
  );
  expect(itemsOf(snapshot)).toMatchObject([{ status: "running", background: true, untracked: true }]);
  expect(snapshot.idle).toBe(true);
});

test("ids such as __proto__ are just ids", () => {
  const ids = { task_id: "constructor", tool_use_id: "__proto__" };
  const snapshot = decoded(
    toolUse("__proto__", "Agent", { description: "Odd" }),
    system("task_started", { ...ids, task_type: "local_agent" }),
    toolUse("toString", "hasOwnProperty", {}, { parent_tool_use_id: "__proto__" }),
    toolResult("toString", "fine"),
    system("task_notification", { ...ids, status: "completed", summary: "Over." }),
  );
  expect(childOf(snapshot)).toMatchObject({ status: "completed", summary: "Over." });
  expect(itemsOf(childOf(snapshot))).toMatchObject([{ name: "hasOwnProperty", output: "fine" }]);
  expect(snapshot.diagnostics).toEqual([]);
});
