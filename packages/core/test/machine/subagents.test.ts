import { describe, expect, test } from "vitest";
import { command, delta, end, endTurn, inTurn, item, prompt, said, subagent, watch } from "../harness.ts";

const child = { thread: "s" };
const background = () => inTurn().say(subagent("s", { background: true }));
const watched = () => background().say(watch("s"));
const rerun = (run) => ({ type: "rerun", id: "s", run });
const marker = (name) => ({ type: "marker", id: "s", marker: name });

describe("rule 5: the subagent's status owns its thread", () => {
  test("the child's turn opens with the item, and outlives the parent's", () => {
    const run = background();
    expect(run.turns("s")).toMatchObject([{ origin: "parent", status: "running" }]);
    run.say(command("c", child), endTurn(), prompt("q"), endTurn());
    expect(run.outline("s")).toEqual(["running: c"]);
    expect(run.status("c")).toBe("running");
    expect(run.state.thread(run.item("s").threadId).parentItemId).toBe("s");
  });

  test.each([
    ["completed", "completed"],
    ["failed", "failed"],
    ["interrupted", "interrupted"],
    ["declined", "interrupted"],
  ])("a subagent that is %s leaves its turn %s", (status, turn) => {
    expect(background().say(end("s", status)).outline("s")).toEqual([`${turn}: `]);
  });

  test("a late correction of the item corrects the turn", () => {
    const run = background().say(end("s"), end("s", "failed"));
    expect([run.status("s"), run.outline("s")]).toEqual(["failed", ["failed: "]]);
  });
});

describe("rule 6: a launch is not an end", () => {
  test("the item runs until its real end, and takes a summary that comes later", () => {
    const run = inTurn().say(subagent("s"), subagent("s", { background: true }), endTurn());
    expect(run.status("s")).toBe("running");
    run.say(end("s")).say(subagent("s", { summary: "All pass." }));
    expect(run.item("s")).toMatchObject({ status: "completed", summary: "All pass." });
  });

  test("the child's own id may come after its items", () => {
    const run = background().say(said("m", { thread: "agent-7" }), subagent("s", { alias: "agent-7" }));
    expect(run.outline("s")).toEqual(["running: m"]);
  });

  test("an alias can't take over another thread", () => {
    const run = background().say(subagent("other", { alias: "s" }), said("m", child));
    expect([run.outline("s"), run.outline("other")]).toEqual([["running: m"], ["running: "]]);
  });

  test("facts about an item wait for it, and keep their own times", () => {
    const run = inTurn().say(said("m", child), end("s")).wait(50).say(subagent("s"));
    expect(run.outline("s")).toEqual(["completed: m"]);
    expect(run.item("m").startedAt).toBe(0);
  });
});

describe("rule 7: the end waits for the feeds", () => {
  test("the child's last rows come before its terminal status", () => {
    const run = watched().say(end("s")).wait(120).file("/s", said("m", child));
    expect(run.status("s")).toBe("running");
    expect(run.quiet("/s").endings().slice(1)).toEqual(["m", "thread-s-turn-1", "s"]);
  });

  test("the marker that the agent named ends the hold at once, in either order", () => {
    const held = watched()
      .say(end("s"), end("s", "completed", { until: "last" }))
      .file("/s", marker("earlier"));
    expect(held.status("s")).toBe("running");
    expect(held.file("/s", marker("last")).status("s")).toBe("completed");
    expect(
      watched()
        .file("/s", marker("last"))
        .say(end("s", "completed", { until: "last" }))
        .status("s"),
    ).toBe("completed");
  });

  test("a replay takes a file for quiet 250 ms after its last line, and a missing file can't hang it", () => {
    expect(watched().say(end("s")).wait(249).status("s")).toBe("running");
    expect(watched().say(end("s")).wait(1000).item("s")).toMatchObject({ status: "completed", endedAt: 250 });
    const run = watched().say(end("s")).wait(200).file("/s").wait(249);
    expect(run.status("s")).toBe("running");
    expect(run.wait(1).status("s")).toBe("completed");
  });

  test("every feed must be drained, one that is named during the hold too", () => {
    const run = watched().say(end("s"), watch("s", "/second")).quiet("/s").quiet("/unknown");
    expect(run.status("s")).toBe("running");
    expect(run.quiet("/second").status("s")).toBe("completed");
  });

  test("a file that goes quiet while the child still works ends nothing", () => {
    expect(watched().quiet("/s").status("s")).toBe("running");
  });

  test("a file that never stops growing holds the end for 5 s", () => {
    const run = watched().say(end("s", "failed"));
    for (let i = 0; i < 60; i++) run.wait(100).file("/s");
    expect(run.item("s")).toMatchObject({ status: "failed", endedAt: 5000 });
  });

  test("a parent's turn end waits for its foreground children's holds, at any depth", () => {
    const run = inTurn().say(subagent("s"), subagent("n", child), watch("n"), end("n"), end("s"), endTurn());
    expect(run.outline()).toEqual(["running: p s"]);
    run.quiet("/n");
    expect(run.endings().slice(1)).toEqual(["thread-n-turn-1", "n", "thread-s-turn-1", "s", "turn-1"]);
    expect([run.outline(), run.item("s").background]).toEqual([["completed: p s"], false]);
  });

  test("a parent's turn end doesn't wait for a background child's hold", () => {
    expect(watched().say(end("s"), endTurn()).outline()).toEqual(["completed: p s"]);
  });

  test.each([
    ["a close", (run) => run.exit()],
    ["the parent's next turn", (run) => run.say(prompt("q"))],
    ["the child's next run", (run) => run.say(rerun("2"))],
  ])("%s releases a hold, with the status that was reported", (_, release) => {
    const run = inTurn().say(subagent("s"), watch("s"), delta("m", "Hi", child), end("s"), endTurn());
    release(run);
    expect([run.turns()[0].status, run.turns("s")[0].status, run.status("m")]).toEqual([
      "completed",
      "completed",
      "completed",
    ]);
  });

  test("after an early end the session is not idle until the feeds are drained, for 5 s at most", () => {
    const released = () => watched().say(end("s", "completed", { until: "last" }), endTurn(), prompt("q"), endTurn());
    const interrupted = () => inTurn().say(subagent("s"), watch("s"), endTurn("interrupted"));
    for (const early of [released, interrupted]) {
      expect(
        [early().wait(249), early().wait(250), early().quiet("/s"), early().exit()].map(({ state }) => state.idle),
      ).toEqual([false, true, true, true]);
      const run = early();
      for (let i = 0; i < 60; i++) run.wait(100).file("/s");
      expect(run.ofType("session.activity").at(-1)).toMatchObject({ idle: true, at: 5000 });
    }
    expect(released().file("/s", marker("last")).state.idle).toBe(true);
  });

  test("a turn in one thread releases no hold in another", () => {
    expect(watched().say(end("s"), subagent("other")).status("s")).toBe("running");
  });

  test("a cancel doesn't change an end that was already reported", () => {
    const run = inTurn().say(subagent("s"), watch("s"), end("s"), { type: "cancel" }, endTurn()).quiet("/s");
    expect([run.status("s"), run.outline()]).toEqual(["completed", ["interrupted: p s"]]);
  });
});

describe("rule 8: stragglers and new runs", () => {
  test("a straggler joins the child's last turn, and no turn is made up", () => {
    const run = background().say(
      end("s"),
      delta("m", "late", child),
      command("c", child),
      item("compaction", "k", child),
    );
    expect(run.outline("s")).toEqual(["completed: m c k"]);
    expect(["m", "c", "k"].map(run.status)).toEqual(["completed", "interrupted", "interrupted"]);
    expect(run.say(end("c")).status("c")).toBe("completed");
  });

  test("a new run sets the item running again, once, in a new turn", () => {
    const run = inTurn().say(subagent("s"), end("s", "failed"), endTurn(), rerun("2"), rerun("2"), said("m", child));
    expect(run.outline("s")).toEqual(["failed: ", "running: m"]);
    expect(run.item("s")).toMatchObject({ status: "running", background: true });
    expect(run.item("s")).not.toHaveProperty("endedAt");
    expect(run.say(end("s"), rerun("2")).status("s")).toBe("completed");
  });

  test("a new run within the parent's turn stays in the foreground, and forgets the last run's cancel", () => {
    const run = inTurn().say(subagent("s"), end("s"), rerun("2"));
    expect(run.item("s").background).toBe(false);
    expect(run.say({ type: "cancel" }, endTurn(), rerun("3"), end("s")).outline("s")).toEqual([
      "completed: ",
      "interrupted: ",
      "completed: ",
    ]);
  });

  test("a repeated end of an earlier run can't end a later one", () => {
    const first = { run: "1" };
    const run = inTurn().say(subagent("s", first), end("s", "completed", first), rerun("2"));
    run.say(
      end("s", "completed", first),
      subagent("s", { ...first, status: "completed", summary: "old" }),
      said("m", { ...child, turn: "1" }),
    );
    expect(run.outline("s")).toEqual(["completed: m", "running: "]);
    expect(run.item("s").summary).toBeUndefined();
  });

  test("an end names a run that has no name yet, and a run that began after its turn is background work", () => {
    const run = inTurn().say(subagent("s"), end("s", "completed", { run: "1" }), endTurn());
    expect(run.say(rerun("1")).status("s")).toBe("completed");
    expect(run.say(rerun("2"), subagent("s", { background: false })).item("s")).toMatchObject({
      status: "running",
      background: true,
    });
  });

  test("news of a later run waits for the end of the one before", () => {
    const run = inTurn().say(
      subagent("s", { run: "1" }),
      end("s", "failed", { run: "2" }),
      subagent("s", { run: "2", summary: "new" }),
      rerun("2"),
    );
    expect(run.outline("s")).toEqual(["running: "]);
    expect(run.say(end("s", "completed", { run: "1" })).outline("s")).toEqual(["completed: ", "failed: "]);
    expect(run.item("s").summary).toBe("new");
  });

  test.each([rerun("1"), subagent("s", { run: "1" })])("a run with no name yet takes the first that comes", (fact) => {
    expect(
      background()
        .say(fact, said("m", { ...child, turn: "1" }))
        .outline("s"),
    ).toEqual(["running: m"]);
  });
});

describe("rule 9: two feeds, one item", () => {
  test("an item that only the lagging feed has goes where the agent produced it", () => {
    const run = background().say(said("b", child), said("d", child));
    run.file(
      "/s",
      said("a", { ...child, after: null }),
      said("b", { ...child, after: "a" }),
      said("c", { ...child, after: "b" }),
    );
    expect(run.say(said("e", child)).outline("s")).toEqual(["running: a b c d e"]);
  });

  test("an item waits for the one that it follows, and its later facts wait with it", () => {
    const run = background().say(
      delta("b", "one ", { ...child, after: "a" }),
      delta("b", "two", child),
      said("a", child),
    );
    expect([run.outline("s"), run.item("b").text]).toEqual([["running: a b"], "one two"]);
  });

  test("an item that follows one of an earlier run joins that run", () => {
    const run = background().say(said("a", child), end("s"), rerun("2"), said("b", { ...child, after: "a" }));
    expect(run.outline("s")).toEqual(["completed: a b", "running: "]);
  });

  test("an item that names its run goes there, first, whatever it follows", () => {
    const run = background().say(
      said("a", child),
      end("s"),
      rerun("2"),
      said("c", child),
      said("b", { ...child, turn: "2", after: "a" }),
    );
    expect(run.outline("s")).toEqual(["completed: a", "running: b c"]);
  });

  test("of two texts as long the first stays, in reasoning too", () => {
    const thought = (text) => item("reasoning", "r", { text, status: "completed" });
    expect(inTurn().say(thought("one"), thought("two"), thought("x")).item("r").text).toBe("one");
  });

  test("a message that ended with its turn still takes its last delta", () => {
    expect(inTurn().say(delta("m", "a"), endTurn(), delta("m", "b")).item("m").text).toBe("ab");
  });

  test("the fuller text stays, in either order, and a late delta adds nothing", () => {
    const texts = [said("m", { text: "Short" }), said("m", { text: "The longer one" })];
    for (const order of [texts, texts.toReversed()]) {
      expect(inTurn().say(order, delta("m", "one")).item("m").text).toBe("The longer one");
    }
  });

  test("the whole text replaces what was streamed, as a delta where it only grows", () => {
    const run = inTurn().say(
      delta("a", "Hel"),
      said("a", { text: "Hello" }),
      delta("b", "A long draft"),
      said("b", { text: "Done" }),
    );
    expect([run.item("a").text, run.item("b").text]).toEqual(["Hello", "Done"]);
    expect(run.ofType("item.delta").map(({ text }) => text)).toEqual(["Hel", "lo", "A long draft"]);
    expect(run.ofType("item.updated")).toMatchObject([{ itemId: "b", patch: { text: "Done" } }]);
  });

  test("a fact that says nothing new is no event", () => {
    const facts = [
      item("tool", "t", { name: "read", input: { path: ["a"] } }),
      end("t", "failed", { error: "No such file" }),
      delta("m", ""),
    ];
    const run = inTurn().say(facts);
    const { seq } = run.state;
    expect(run.say(facts).state.seq).toBe(seq);
    expect(run.item("t").error).toBe("No such file");
  });
});

describe("rule 10: a file is read once", () => {
  test("a path that is told again doesn't start its drain again", () => {
    expect(watched().say(end("s")).wait(200).say(watch("s")).wait(50).status("s")).toBe("completed");
  });
});
