import { describe, expect, test } from "vitest";
import {
  ask,
  command,
  delta,
  end,
  endTurn,
  exit,
  inTurn,
  item,
  output,
  play,
  prompt,
  said,
  settle,
  subagent,
} from "../harness.ts";

const start = (id, origin = "agent") => ({ type: "turn.start", id, origin });
const cancel = { type: "cancel" };

describe("rule 1: everything ends once", () => {
  test("a thread has one running turn: a new one interrupts the last", () => {
    const run = play().say(start("a"), command("c"), start("b"));
    expect(run.outline()).toEqual(["interrupted: c", "running: "]);
    expect(run.status("c")).toBe("interrupted");
  });

  test("a repeated start or end changes nothing", () => {
    const run = play().say(start("a"), start("a"), command("c"), command("c"), end("c"), end("c"));
    run.say(endTurn("completed", { id: "a" }), endTurn("failed", { id: "a" }), start("a"));
    expect(run.outline()).toEqual(["completed: c"]);
    expect(run.endings()).toEqual(["c", "turn-1"]);
  });

  test("a start names the turn that a prompt opened, and opens no other", () => {
    const run = inTurn().say(start(undefined), start("a"), said("m", { turn: "a" }));
    expect(run.outline()).toEqual(["running: p m"]);
    expect(run.turns()[0].origin).toBe("user");
  });

  test("a stale end never closes a newer turn", () => {
    const run = inTurn().say(endTurn("completed", { id: "a" }), prompt("q"), endTurn("failed", { id: "a" }));
    expect(run.outline()).toEqual(["completed: p", "running: q"]);
  });

  test("an end that comes before its turn waits for it", () => {
    const run = play().say(start("a"), endTurn("failed", { id: "b" }));
    expect(run.outline()).toEqual(["running: "]);
    expect(run.say(start("b")).outline()).toEqual(["interrupted: ", "failed: "]);
  });

  test("a start with no id joins a running turn, named or not", () => {
    expect(play().say(start("a"), start(undefined)).outline()).toEqual(["running: "]);
  });

  test("a new item has every field of its kind, and none of another's", () => {
    const run = inTurn().say(item("fileChange", "f"), item("compaction", "k"));
    const shared = { status: "running", startedAt: 0 };
    expect([run.item("f"), run.item("k")]).toEqual([
      { id: "f", kind: "fileChange", changes: [], ...shared },
      { id: "k", kind: "compaction", ...shared },
    ]);
  });

  test("an update of one field leaves the others, and what they mean", () => {
    const run = inTurn().say(
      command("c", { background: true, untracked: true }),
      item("notice", "n", { text: "a long one" }),
    );
    run.say(command("c", { description: "Watch" }), item("notice", "n", { text: "short" }), endTurn());
    expect([run.status("c"), run.state.idle, run.item("n").text]).toEqual(["running", true, "short"]);
    expect(run.say(item("compaction", "k"), item("compaction", "k", { summary: "s" })).status("k")).toBe("running");
  });

  test("an end with no turn at all makes none up", () => {
    expect(play().say(endTurn()).outline()).toEqual([]);
  });

  test("an ended item never runs again", () => {
    const run = inTurn().say(command("c"), end("c"), command("c", { description: "late" }));
    expect(run.item("c")).toMatchObject({ status: "completed", description: "late" });
  });

  test("a command that survived an interrupt gets its real output, exit code and status, and opens no turn", () => {
    const run = inTurn().say(command("c"), cancel, endTurn());
    expect(run.status("c")).toBe("interrupted");
    run.say(output("c", "final", "done\n"), exit("c", 0), end("c"));
    expect(run.item("c")).toMatchObject({ status: "completed", output: "done\n", exitCode: 0 });
    expect(run.outline()).toEqual(["interrupted: p c"]);
  });

  test("an item between turns joins the last, and a compaction runs there until it ends", () => {
    const run = inTurn().say(endTurn(), item("compaction", "k"), command("c"), delta("m", "late"));
    expect(run.outline()).toEqual(["completed: p k c m"]);
    expect(["k", "c", "m"].map(run.status)).toEqual(["running", "interrupted", "completed"]);
    expect(run.state.idle).toBe(false);
    expect(run.say(end("k")).state.idle).toBe(true);
  });

  test("a notice that precedes every turn joins the first", () => {
    const run = play().say(item("notice", "n", { text: "hello" }), prompt("p"));
    expect(
      run
        .turns()[0]
        .items.map(({ id }) => id)
        .sort(),
    ).toEqual(["n", "p"]);
    expect(run.item("n")).toMatchObject({ status: "completed", level: "info", text: "hello" });
  });

  test.each([
    [["completed", "failed"], "failed"],
    [["failed", "interrupted"], "interrupted"],
    [["interrupted", "declined"], "declined"],
  ])("of the reports %j, in either order, %s stands", (reports, expected) => {
    for (const order of [reports, reports.toReversed()]) {
      expect(
        inTurn()
          .say(
            item("tool", "t"),
            order.map((status) => end("t", status)),
          )
          .status("t"),
      ).toBe(expected);
    }
  });

  test("turns and items carry the times of their frames, or of a `time` fact", () => {
    const run = inTurn().wait(10).say(command("c")).wait(5).say(end("c"), { type: "time", at: 9000 }, endTurn());
    expect(run.item("c")).toMatchObject({ startedAt: 10, endedAt: 15 });
    expect(run.turns()[0]).toMatchObject({ startedAt: 0, endedAt: 9000 });
  });
});

describe("rule 2: a turn's end ends its items", () => {
  test.each([
    ["completed", "completed"],
    ["failed", "interrupted"],
    ["interrupted", "interrupted"],
  ])("in a %s turn, calls are interrupted and text is %s", (status, text) => {
    const run = inTurn().say(delta("m", "Hi"), delta("r", "Hm", { kind: "reasoning" }), command("c"), endTurn(status));
    expect(["m", "r", "c"].map(run.status)).toEqual([text, text, "interrupted"]);
  });

  test("background work goes on", () => {
    const run = inTurn().say(command("c", { background: true }), cancel, endTurn("interrupted"));
    expect(run.status("c")).toBe("running");
    expect(run.say(end("c")).status("c")).toBe("completed");
  });

  test("a subagent that runs when the turn completes is background work, whatever the adapter says later", () => {
    const run = inTurn().say(subagent("s"), endTurn(), subagent("s", { background: false }));
    expect(run.item("s")).toMatchObject({ status: "running", background: true });
  });

  test("a foreground subagent is interrupted with a turn that fails", () => {
    const run = inTurn().say(subagent("s"), command("c", { thread: "s" }), endTurn("failed"));
    expect(run.endings()).toEqual(["p", "c", "thread-s-turn-1", "s", "turn-1"]);
    expect(run.outline("s")).toEqual(["interrupted: c"]);
  });

  test("work that turns out to be in the foreground ends with the turn that is over", () => {
    const run = inTurn().say(command("c", { background: true }), endTurn(), command("c", { background: false }));
    expect(run.status("c")).toBe("interrupted");
  });

  test("a call that we denied is declined, with no output or exit code, whatever the agent calls it", () => {
    const run = inTurn().say(command("c"), ask("r", { item: "c" }), settle("r", "denied"));
    expect(run.status("c")).toBe("declined");
    run.say(output("c", "final", "The user refused."), exit("c", 1), end("c", "completed"));
    expect(run.item("c")).toMatchObject({ status: "declined", output: "", exitCode: null });
  });

  test("a call that we cancelled is interrupted, and so is its turn, whatever the agent calls them", () => {
    const error = { code: "agent_error", message: "Request was aborted" };
    const run = inTurn().say(item("tool", "done"), end("done"), item("tool", "t"), delta("m", "Hi"), cancel);
    run.say(item("tool", "later"), end("t", "failed"), end("later"), end("m"), said("n"), item("plan", "plan"));
    run.say(endTurn("failed", { error }));
    expect(["done", "t", "later", "m", "n", "plan"].map(run.status).join()).toBe(
      "completed,interrupted,interrupted,completed,completed,completed",
    );
    expect(run.turns()[0].status).toBe("interrupted");
    expect(run.turns()[0].error).toBeUndefined();
  });

  test("a cancelled call that survives keeps the status that it reports, in either order", () => {
    const reports = [end("t", "completed", { survived: true }), end("t", "interrupted")];
    for (const order of [reports, reports.toReversed()]) {
      expect(inTurn().say(item("tool", "t"), cancel, order).status("t")).toBe("completed");
    }
  });

  test("a cancelled call stays so when it is updated, and a cancel spares statements and later turns' items", () => {
    const run = inTurn().say(
      item("tool", "t"),
      cancel,
      item("tool", "t", { title: "new" }),
      end("t"),
      item("notice", "n"),
      prompt("steer"),
    );
    run.say(endTurn("completed", { stopReason: "cancelled" }), item("tool", "late", { status: "completed" }));
    expect(["t", "n", "steer", "late"].map(run.status)).toEqual(["interrupted", "completed", "completed", "completed"]);
    expect(run.turns()[0].stopReason).toBe("cancelled");
  });

  test("a child's end doesn't lift the deadline of a cancel, and that deadline doesn't end a wait for a wake", () => {
    const run = inTurn().say(subagent("s"), cancel, end("s"), { type: "due", withinMs: 20_000 }).wait(10_000);
    expect([run.outline(), run.state.idle]).toEqual([["interrupted: p s"], false]);
  });

  test("a cancel reaches into foreground subagents", () => {
    const run = inTurn().say(subagent("s"), item("tool", "t", { thread: "s" }), cancel, subagent("late"));
    run.say(item("tool", "u", { thread: "late" }), end("t"), end("u"), end("s"));
    expect(["t", "u", "s"].map(run.status)).toEqual(["interrupted", "interrupted", "interrupted"]);
  });

  test("a subagent that turns out to be in the background was not cancelled", () => {
    const run = inTurn().say(subagent("s"), item("tool", "t", { thread: "s" }), cancel);
    run.say(
      subagent("s", { background: true }),
      endTurn(),
      item("tool", "u", { thread: "s" }),
      end("t"),
      end("u"),
      end("s"),
    );
    expect(["t", "u", "s"].map(run.status)).toEqual(["completed", "completed", "completed"]);
  });

  test("a cancel between turns doesn't touch the next", () => {
    expect(inTurn().say(endTurn(), cancel, prompt("q"), endTurn()).outline()).toEqual(["completed: p", "completed: q"]);
  });

  test("a turn whose agent ignores the cancel ends 10 s after the first, with a diagnostic", () => {
    const run = inTurn().say(cancel).wait(5000).say(cancel).wait(4999);
    expect(run.outline()).toEqual(["running: p"]);
    expect(run.wait(1).outline()).toEqual(["interrupted: p"]);
    expect(run.state.snapshot().diagnostics).toEqual([
      { code: "cancel_ignored", message: expect.stringContaining("10 s") },
    ]);
  });

  test("a cancel that was obeyed doesn't end the next turn later", () => {
    const run = inTurn().say(cancel, endTurn(), prompt("q")).wait(20_000);
    expect(run.outline()).toEqual(["interrupted: p", "running: q"]);
  });
});

describe("rule 3: prompts and idleness", () => {
  test("a steer joins the running turn, and a queued prompt opens its own", () => {
    const image = { type: "image", mediaType: "image/png", data: "AA==" };
    const run = inTurn().say(prompt("steer"), { type: "prompt.sent", id: "q", text: "next", attachments: [image] });
    expect(run.state.queue).toEqual([{ id: "q", parts: [{ type: "text", text: "next" }, image] }]);
    expect(run.say(endTurn()).state.idle).toBe(false);
    run.say({ type: "prompt.taken", id: "q" }, prompt("q"));
    expect(run.outline()).toEqual(["completed: p steer", "running: q"]);
    expect(run.item("q")).toMatchObject({ text: "next", attachments: [image] });
    expect(run.ofType("prompt.dequeued")).toMatchObject([{ promptId: "q", turnId: "turn-2" }]);
  });

  test("a prompt that is taken before its line is seen still opens one turn", () => {
    expect(play().say(prompt("p").reverse()).outline()).toEqual(["running: p"]);
  });

  test("a refused prompt leaves the queue with its error and opens no turn", () => {
    const error = { code: "agent_error", message: "busy" };
    const [sent, taken] = prompt("p");
    const run = play().say(sent, { type: "prompt.refused", id: "p", error }, taken);
    expect(run.ofType("prompt.dequeued")).toMatchObject([{ promptId: "p", error }]);
    expect(run.state.snapshot()).toMatchObject({ idle: true, queue: [], threads: [{ turns: [] }] });
  });

  test("a refusal after a turn took the prompt is ignored", () => {
    const run = inTurn().say({ type: "prompt.refused", id: "p", error: { code: "agent_error", message: "" } });
    expect(run.ofType("prompt.dequeued")).toEqual([]);
  });

  test("work that the agent starts is a turn of origin agent", () => {
    const run = inTurn().say(endTurn(), start());
    expect(run.turns().map(({ origin }) => origin)).toEqual(["user", "agent"]);
  });

  test("an agent that is about to wake is not idle, until it has or the time is up", () => {
    const finished = () => inTurn().say(subagent("s"), endTurn()).say(end("s"), { type: "due", withinMs: 300 });
    expect(finished().wait(299).state.idle).toBe(false);
    expect(finished().wait(300).state.idle).toBe(true);
    expect(finished().say({ type: "due", withinMs: 0 }).state.idle).toBe(true);
    const woken = finished().wait(100).say(start()).say(endTurn());
    expect(woken.ofType("session.activity").map(({ idle }) => idle)).toEqual([false, true]);
  });

  test("work whose end is never reported is marked, and not waited for", () => {
    const run = inTurn().say(
      command("a", { background: true, untracked: true }),
      command("b", { background: true }),
      endTurn(),
    );
    expect(run.state.idle).toBe(false);
    expect(run.say(command("b", { untracked: true })).state.idle).toBe(true);
    expect(run.say(command("a", { untracked: false })).state.idle).toBe(false);
    expect(run.say(end("b")).state.idle).toBe(false);
    expect(run.say(end("a"), command("a", { untracked: true })).state.idle).toBe(true);
  });
});

describe("rule 4: closing", () => {
  test("all that runs is interrupted, children first, and requests and prompts settle", () => {
    const run = inTurn().say(subagent("s", { background: true }), subagent("n", { thread: "s", background: true }));
    run.say(delta("m", "Hi", { thread: "n" }), ask("r"), { type: "prompt.sent", id: "q", text: "q" });
    run.exit(null, { requested: true });
    expect(run.endings()).toEqual(["p", "m", "thread-n-turn-1", "n", "thread-s-turn-1", "s", "turn-1"]);
    expect(["m", "n", "s"].map(run.status)).toEqual(["interrupted", "interrupted", "interrupted"]);
    expect(run.ofType("request.closed")).toMatchObject([{ outcome: "cancelled" }]);
    expect(run.ofType("prompt.dequeued")).toMatchObject([{ error: { code: "session_closed" } }]);
    expect(run.state.snapshot()).toMatchObject({ status: "closed", idle: true, requests: [], queue: [] });
    expect(run.state.error).toBeUndefined();
  });

  test("a turn that completed and only waits for a hold keeps its text completed", () => {
    const run = inTurn().say(
      delta("m", "Hi"),
      subagent("s"),
      { type: "watch", id: "s", path: "/s" },
      end("s"),
      endTurn(),
    );
    expect(run.exit().status("m")).toBe("completed");
    expect(inTurn().say(delta("m", "Hi")).exit().status("m")).toBe("interrupted");
  });

  test("a crash names the exit code and the end of stderr, on the session and on the turn", () => {
    const run = inTurn()
      .push({ ch: "err", line: "x".repeat(10_000) })
      .push({ ch: "err", line: "out of memory" })
      .exit(134);
    expect(run.state.error).toEqual({
      code: "agent_exited",
      message: expect.stringMatching(/code 134.*out of memory$/s),
    });
    expect(run.state.error.message.length).toBeLessThan(4200);
    expect(run.turns()[0]).toMatchObject({ status: "interrupted", error: run.state.error });
  });

  test("a clean exit is an error only while the agent owes work", () => {
    expect(inTurn().say(endTurn()).exit(0).state.error).toBeUndefined();
    expect(inTurn().exit(0).state.error.message).toBe("facts exited with code 0.");
    expect(play().say(prompt("p")[0]).exit(0).state.error.code).toBe("agent_exited");
    expect(play().exit(null, { signal: "SIGKILL" }).state.error.message).toBe("facts was killed by SIGKILL.");
  });

  test("a fatal fact closes the session, and nothing follows", () => {
    const error = { code: "auth_required", message: "Log in." };
    const run = inTurn().say({ type: "due", withinMs: 100 }, { type: "fatal", error }, said("m")).wait(500).exit(1);
    expect(run.events.at(-1)).toMatchObject({ type: "session.closed", error });
    expect(run.state.idle).toBe(true);
    expect(run.item("m")).toBeUndefined();
  });

  test("content that never found its place is reported", () => {
    const run = inTurn()
      .say(said("lost", { thread: "nobody" }), end("unknown"))
      .exit(0);
    expect(run.state.snapshot().diagnostics).toMatchObject([
      { code: "unplaced", message: expect.stringContaining("lost") },
    ]);
  });
});

describe("rewinding", () => {
  const three = () =>
    inTurn().say(
      endTurn(),
      prompt("q"),
      subagent("s"),
      delta("m", "Hi", { thread: "s" }),
      endTurn("completed", { checkpoint: "q" }),
      prompt("r"),
    );

  test.each([{ count: 2 }, { checkpoint: "q" }])("by %j forgets the last turns, with their subagents", (to) => {
    const run = three().say({ type: "rewind", ...to });
    expect(run.state.snapshot().threads).toHaveLength(1);
    expect(run.state.idle).toBe(true);
    const { seq } = run.state;
    run.say(
      said("late", { thread: "s" }),
      said("later", { thread: "s", after: "m" }),
      end("s", "failed"),
      delta("m", "!", { thread: "s" }),
      subagent("s", { summary: "x" }),
    );
    expect(run.state.seq).toBe(seq);
    expect(run.say(said("n"), prompt("t")).outline()).toEqual(["completed: p n", "running: t"]);
  });

  test("ends the running turn first, spares earlier work, and ignores later news of what is gone", () => {
    const run = inTurn().say(command("c", { background: true }), endTurn(), start("b"), { type: "rewind", count: 1 });
    expect([run.status("c"), run.endings().at(-1)]).toEqual(["running", "turn-2"]);
    const { seq } = run.state;
    expect(run.say(endTurn("failed", { id: "b", model: "x" }), { type: "turn", turn: "b", model: "y" }).state.seq).toBe(
      seq,
    );
  });

  test.each([{ count: 0 }, { checkpoint: "unknown" }])("by %j forgets nothing", (to) => {
    expect(
      three()
        .say({ type: "rewind", ...to })
        .outline(),
    ).toEqual(["completed: p", "completed: q s", "running: r"]);
  });
});

describe("usage", () => {
  const spent = (id, inputTokens, outputTokens, more = {}) => ({
    type: "usage",
    id,
    usage: { inputTokens, outputTokens },
    ...more,
  });

  test("each model call counts once, at its largest, in the turn that made it", () => {
    const run = inTurn().say(spent("a", 10, 1), spent("a", 10, 7), spent("a", 10, 3), spent("b", 5, 5));
    run.say(endTurn(), prompt("q"), spent("b", 5, 6));
    expect(run.turns().map(({ usage }) => usage)).toEqual([{ inputTokens: 15, outputTokens: 13 }, undefined]);
  });

  test("a turn's usage is its own, without its children's", () => {
    const run = inTurn().say(subagent("s"), spent("a", 1, 2), spent("a", 30, 40, { thread: "s" }));
    expect([run.turns()[0].usage, run.turns("s")[0].usage]).toEqual([
      { inputTokens: 1, outputTokens: 2 },
      { inputTokens: 30, outputTokens: 40 },
    ]);
  });

  test("a repeat is no event, and zeros that were reported are kept", () => {
    const zero = { type: "usage", id: "a", usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0 } };
    expect(inTurn().say(zero, zero).ofType("turn.updated")).toMatchObject([{ patch: { usage: zero.usage } }]);
    expect(
      inTurn()
        .say(spent("a", 0, 0))
        .turns()[0].usage,
    ).toEqual({ inputTokens: 0, outputTokens: 0 });
  });

  test("a reported total outranks the sum", () => {
    const usage = { inputTokens: 100, outputTokens: 50, cacheReadTokens: 90 };
    expect(
      inTurn()
        .say(spent("a", 1, 1), { type: "turn", usage }, spent("b", 1, 1))
        .turns()[0].usage,
    ).toEqual(usage);
  });
});
