/** What only a live session asks of the machine: effects, the app's own prompts, and a log to continue. */
import { SessionState } from "@turnwise/core";
import { describe, expect, test } from "vitest";
import { Machine } from "../../src/machine/machine.ts";
import { initialInfo } from "../../src/machine/pipeline.ts";
import { ask, end, endTurn, factsAdapter, inTurn, prompt, said, subagent, watch } from "../harness.ts";

function live(previous = undefined) {
  const state = new SessionState({ snapshot: previous });
  const asked = [];
  const effects = Object.fromEntries(
    ["watch", "drain", "refuse"].map((name) => [name, (what) => asked.push(`${name} ${what}`)]),
  );
  const machine = new Machine({ info: initialInfo(factsAdapter, "/"), sink: state, startedAt: 0, effects, previous });
  function say(...facts) {
    for (const fact of facts.flat()) machine.apply(fact);
    machine.end();
  }
  function send(id) {
    machine.enqueue(id, [{ type: "text", text: id }]);
    machine.sending(id, `command-${id}`);
  }
  const texts = () => state.thread().turns.map(({ items }) => items.map(({ text }) => text).join());
  return { machine, state, asked, say, send, texts };
}

describe("files", () => {
  test("are watched once, drained at the end, and watched again in a new run", () => {
    const { say, asked, machine } = live();
    say(prompt("p"), subagent("s"), watch("s"), watch("s"));
    expect(asked.splice(0)).toEqual(["watch /s"]);
    say(end("s"), end("s"));
    expect(asked.splice(0)).toEqual(["drain /s"]);
    machine.quiet("/s");
    say(watch("s", "/late"));
    expect(asked.splice(0)).toEqual(["watch /late", "drain /s", "drain /late"]);
    say({ type: "rerun", id: "s", run: "2" });
    expect(asked).toEqual(["watch /s", "watch /late"]);
  });

  test("are quiet only when the host says so, and the machine names its next deadline", () => {
    const { say, machine, state } = live();
    say(prompt("p"), subagent("s"), watch("s"));
    machine.begin(100);
    say(end("s"), endTurn());
    expect([machine.deadline, machine.turn]).toEqual([5100, { id: "turn-1", ending: true }]);
    machine.begin(5099);
    expect(state.item("s").status).toBe("running");
  });
});

describe("the app's prompts", () => {
  test("keep their ids, by the command's id or else by their order", () => {
    const { say, send, state } = live();
    for (const id of ["a", "b", "c"]) send(id);
    say(prompt("command-c"), prompt("wire-1"), prompt("wire-2"));
    expect(state.thread().turns[0].items.map(({ id }) => id)).toEqual(["c", "a", "b"]);
  });

  test("are not mistaken for replayed history, or for one that was dropped", () => {
    const { say, send, machine, texts, state } = live();
    const error = { code: "aborted", message: "" };
    for (const id of ["dropped", "sent", "kept"]) send(id);
    say({ type: "history", replaying: true }, prompt("old"), endTurn(), { type: "history", replaying: false });
    machine.drop("dropped", error);
    say(prompt("command-sent")[0]);
    machine.drop("sent", error);
    say(prompt("command-sent")[1], prompt("wire-1"), { type: "prompt.refused", id: "unknown", error });
    expect([texts(), state.queue]).toEqual([["old", "kept"], []]);
  });
});

describe("a log that is continued", () => {
  const earlier = () =>
    inTurn()
      .say(said("m"), endTurn("completed", { checkpoint: "first" }))
      .exit()
      .state.snapshot();
  const replayed = (...facts) => [
    { type: "history", replaying: true },
    ...facts.flat(),
    { type: "history", replaying: false },
  ];

  test("drops the history that the agent replays, but not its info or requests", () => {
    const { say, texts, state } = live(earlier());
    say(
      replayed(prompt("p"), said("m"), { type: "info", title: "Old" }, endTurn(), ask("r")),
      prompt("p", "new"),
      said("m"),
    );
    expect([texts(), state.info.title, state.requests.length]).toEqual([["p,m", "new,m"], "Old", 1]);
    expect(new Set(state.thread().turns.map(({ id }) => id)).size).toBe(2);
  });

  test("can be rewound into an earlier run", () => {
    const { say, texts } = live(earlier());
    say(prompt("q"), { type: "rewind", checkpoint: "first" });
    expect(texts()).toEqual([]);
  });
});
