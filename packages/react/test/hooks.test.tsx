// @vitest-environment happy-dom
import { act, cleanup, render, renderHook } from "@testing-library/react";
import { SessionState } from "@turnwise/core";
import { useItem, useRequests, useSelector, useSession, useThread } from "@turnwise/react";
import { memo, StrictMode, useLayoutEffect } from "react";
import { renderToString } from "react-dom/server";
import { afterEach, expect, test, vi } from "vitest";

afterEach(cleanup);

const root = { threadId: "root", turnId: "t0" };
const message = (id) => ({ id, kind: "assistant", status: "running", startedAt: 0, text: "" });
const start = (id, place = root, before = undefined) => ({
  type: "item.started",
  ...place,
  itemId: id,
  item: message(id),
  before,
});
const delta = (id, text, place = root) => ({ type: "item.delta", ...place, itemId: id, field: "text", text });
const turn = (turnId, threadId = "root") => ({ type: "turn.started", threadId, turnId, origin: "user" });

function session(...first) {
  const state = new SessionState();
  const apply = (...events) => {
    for (const event of events) state.apply({ ...event, seq: state.seq + 1, at: 0 });
  };
  apply(...first);
  return { state, apply, send: (...events) => act(async () => apply(...events)) };
}

/** Draws the root thread with every hook, and lists the components as they render. */
function draw(source) {
  const renders = [];
  const Item = memo(({ id }) => {
    renders.push(id);
    return <p>{useItem(source, id)?.text}</p>;
  });
  const Turn = memo(({ turn }) => {
    renders.push(turn.id);
    return turn.itemIds.map((id) => <Item key={id} id={id} />);
  });
  const Thread = () => {
    renders.push("thread");
    return useThread(source).turns.map((turn) => <Turn key={turn.id} turn={turn} />);
  };
  const Session = () => {
    renders.push("session");
    useSession(source);
  };
  const Requests = () => {
    renders.push("requests");
    useRequests(source);
  };
  const { container, unmount } = render(
    <>
      <Session />
      <Requests />
      <Thread />
    </>,
  );
  renders.length = 0;
  return { renders, unmount, texts: () => [...container.querySelectorAll("p")].map((p) => p.textContent) };
}

test.each([3, 500])("a delta renders one item and reads nothing else, among %i", async (count) => {
  const source = session(turn("t0"), ...Array.from({ length: count }, (_, i) => start(`i${i}`)));
  const { renders, texts } = draw(source);
  const reads = ["item", "thread", "turn", "snapshot"].map((name) => vi.spyOn(source.state, name));
  await source.send(delta("i1", "Hello"));
  expect(renders).toEqual(["i1"]);
  expect(texts()[1]).toBe("Hello");
  expect(reads.map((read) => read.mock.calls)).toEqual([[["i1"]], [], [], []]);
});

test("a burst of events is read and rendered once", async () => {
  const source = session(turn("t0"), start("a"));
  const { renders, texts } = draw(source);
  const thread = vi.spyOn(source.state, "thread");
  await source.send(...Array.from({ length: 50 }, (_, i) => [delta("a", "x"), start(`i${i}`)]).flat());
  expect(thread).toHaveBeenCalledTimes(1);
  expect(renders.filter((name) => name === "a" || name === "thread").sort()).toEqual(["a", "thread"]);
  expect(texts()[0]).toBe("x".repeat(50));
});

test("a new item renders its own turn, and no other turn or item", async () => {
  const second = { threadId: "root", turnId: "t1" };
  const source = session(turn("t0"), start("a"), turn("t1"), start("b", second));
  const { renders } = draw(source);
  await source.send(delta("a", "late"));
  renders.length = 0;
  await source.send(start("c", second));
  expect(renders).toEqual(["thread", "t1", "c"]);
});

test("an item that comes late takes its place in the order", async () => {
  const source = session(turn("t0"), start("b"), delta("b", "second"));
  const { texts } = draw(source);
  await source.send(start("a", root, "b"), delta("a", "first"));
  expect(texts()).toEqual(["first", "second"]);
});

test("an item's end renders the item, and a turn's end the turn", async () => {
  const source = session(turn("t0"), start("a"));
  const { renders } = draw(source);
  await source.send({ type: "item.ended", ...root, itemId: "a", status: "completed" });
  await source.send({ type: "turn.ended", ...root, status: "completed" });
  expect(renders).toEqual(["a", "thread", "t0"]);
});

test("a child's thread appears when it is added, and never renders its parent", async () => {
  const source = session(turn("t0"), start("a"));
  const { renders } = draw(source);
  const { result } = renderHook(() => useThread(source, "child"));
  expect(result.current).toBeUndefined();
  const place = { threadId: "child", turnId: "c0" };
  await source.send(
    { type: "thread.added", threadId: "child", parentItemId: "a" },
    turn("c0", "child"),
    start("x", place),
  );
  expect(result.current).toMatchObject({ id: "child", parentItemId: "a", turns: [{ id: "c0", itemIds: ["x"] }] });
  expect(renders).toEqual([]);
});

test("requests and the session each render their own readers", async () => {
  const source = session();
  const { renders } = draw(source);
  const { result } = renderHook(() => ({ ...useSession(source), requests: useRequests(source) }));
  const request = { id: "r", threadId: "root", kind: "approval", title: "ls", options: [] };
  await source.send({ type: "request.opened", request });
  await source.send(
    { type: "prompt.queued", prompt: { id: "p", parts: [] } },
    { type: "session.activity", idle: false },
  );
  expect(renders).toEqual(["requests", "session"]);
  expect(result.current).toMatchObject({ status: "open", idle: false, queue: [{ id: "p" }], requests: [request] });
  await source.send({ type: "request.closed", requestId: "r", outcome: "cancelled" }, { type: "session.closed" });
  expect(result.current).toMatchObject({ status: "closed", requests: [] });
});

test("an item is undefined before it starts and after it is rewound", async () => {
  const source = session(turn("t0"));
  const { result } = renderHook(() => useItem(source, "__proto__"));
  expect(result.current).toBeUndefined();
  await source.send(start("__proto__"));
  expect(result.current.id).toBe("__proto__");
  await source.send({ type: "turns.rewound", threadId: "root", turnIds: ["t0"] });
  expect(result.current).toBeUndefined();
});

test("a loaded page renders what it adds, and nothing that was there", async () => {
  const source = session(turn("t0"), start("a"));
  const { renders, texts } = draw(source);
  const held = source.state.snapshot();
  const earlier = {
    id: "old",
    origin: "user",
    status: "completed",
    startedAt: 0,
    items: [{ ...message("o"), text: "Old" }],
  };
  await act(async () =>
    source.state.restore({ ...held, threads: [{ id: "root", turns: [earlier, ...held.threads[0].turns] }] }),
  );
  expect(texts()).toEqual(["Old", ""]);
  expect(renders).toEqual(["thread", "old", "o"]);
});

test("an event between the render and the subscription is not lost", () => {
  const source = session(turn("t0"), start("a"));
  const { result } = renderHook(() => {
    useLayoutEffect(() => source.apply(delta("a", "early")), []);
    return useItem(source, "a");
  });
  expect(result.current.text).toBe("early");
});

test("a hook follows a new source and a new id, in strict mode too", async () => {
  const one = session(turn("t0"), start("a"), delta("a", "one"));
  const two = session(turn("t0"), start("b"), delta("b", "two"));
  const { result, rerender } = renderHook(({ source, id }) => useItem(source, id), {
    initialProps: { source: one, id: "a" },
    wrapper: StrictMode,
  });
  rerender({ source: two, id: "b" });
  await one.send(delta("a", "!"));
  await two.send(delta("b", "?"));
  expect(result.current.text).toBe("two?");
});

test("a selector runs only after the events that concern it", async () => {
  const source = session(turn("t0"), start("a"));
  const select = vi.fn((state) => state.thread().turns.length);
  const concerns = (event) => event.type === "turn.started";
  const { result } = renderHook(() => useSelector(source, select, concerns));
  select.mockClear();
  await source.send(delta("a", "x"));
  expect(select).not.toHaveBeenCalled();
  await source.send(turn("t1"));
  expect(result.current).toBe(2);
});

test("a selector written inline settles, although it makes a new value each time", async () => {
  const source = session(turn("t0"));
  const { result } = renderHook(() => useSelector(source, (state) => state.thread().turns.map(({ id }) => id)));
  await source.send(turn("t1"));
  expect(result.current).toEqual(["t0", "t1"]);
});

test("all hooks share one subscription, which ends with the last of them", () => {
  const source = session(turn("t0"), start("a"), start("b"));
  const unsubscribe = vi.fn();
  const subscribe = vi.spyOn(source.state, "subscribe").mockReturnValue(unsubscribe);
  draw(source).unmount();
  expect(subscribe).toHaveBeenCalledTimes(1);
  expect(unsubscribe).toHaveBeenCalledTimes(1);
});

test("hooks render on a server", () => {
  const source = session(turn("t0"), start("a"), delta("a", "Hello"));
  const Text = () => useItem(source, useThread(source).turns[0].itemIds[0]).text;
  expect(renderToString(<Text />)).toBe("Hello");
});
