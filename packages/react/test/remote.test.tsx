// @vitest-environment happy-dom
import { act, cleanup, renderHook, waitFor } from "@testing-library/react";
import { SessionState } from "@turnwise/core";
import { useConnection, useDiff, useProbe, useRemoteSession, useSessionList, useUnsent } from "@turnwise/react";
import { StrictMode } from "react";
import { afterEach, expect, test, vi } from "vitest";

afterEach(() => {
  cleanup();
  vi.useRealTimers();
});

function source(more = {}) {
  const state = new SessionState();
  const send = (...events) =>
    act(async () => {
      for (const event of events) state.apply({ ...event, seq: state.seq + 1, at: 0 });
    });
  return { state, send, ...more };
}

test("useRemoteSession opens once the server is back, and detaches all that it opened", async () => {
  vi.useFakeTimers();
  const opened = [];
  let isUp = false;
  const client = {
    async open(id) {
      if (!isUp) throw Object.assign(new Error("down"), { code: "unreachable" });
      opened.push({ id, detach: vi.fn() });
      return opened.at(-1);
    },
  };
  const { result, rerender, unmount } = renderHook((id) => useRemoteSession(client, id), {
    initialProps: "a",
    wrapper: StrictMode,
  });
  await act(() => vi.advanceTimersByTimeAsync(0));
  expect(result.current.error.message).toBe("down");
  isUp = true;
  await act(() => vi.advanceTimersByTimeAsync(1000));
  expect(result.current).toEqual({ session: opened[0] });
  rerender("b");
  expect(result.current).toEqual({});
  unmount();
  await vi.advanceTimersByTimeAsync(0);
  expect(opened.map(({ id, detach }) => [id, detach.mock.calls.length])).toEqual([
    ["a", 1],
    ["b", 1],
  ]);
});

test("useSessionList keeps one list for equal options, and the last sessions until the next list has loaded", () => {
  const lists = [];
  const client = {
    watchList(options) {
      const list = { options, detach: vi.fn(), subscribe: (listener) => Object.assign(list, { listener }) };
      lists.push(list);
      return list;
    },
  };
  const show = (current) => act(() => Object.assign(lists.at(-1), { current }).listener());
  const { result, rerender } = renderHook((search) => useSessionList(client, { search }), { initialProps: "a" });
  expect(result.current).toMatchObject({ sessions: [], loaded: false });
  show({ sessions: ["first"], loaded: true });
  rerender("a");
  rerender("b");
  show({ sessions: [], loaded: false });
  expect(result.current).toMatchObject({ sessions: ["first"], loaded: false });
  show({ sessions: ["second"], loaded: true });
  expect(result.current.sessions).toEqual(["second"]);
  expect(lists.map(({ options, detach }) => [options.search, detach.mock.calls.length])).toEqual([
    ["a", 1],
    ["b", 0],
  ]);
});

test("useProbe never gives one agent's result for another", async () => {
  const pending = [];
  const client = { probe: (agent) => new Promise((resolve) => pending.push(() => resolve(agent))) };
  const { result, rerender } = renderHook((agent) => useProbe(client, agent), { initialProps: "slow" });
  rerender("fast");
  await act(async () => pending[1]());
  await act(async () => pending[0]());
  expect(result.current).toMatchObject({ value: "fast", loading: false });
  act(() => result.current.reload());
  expect([result.current.value, result.current.loading, pending.length]).toEqual(["fast", true, 3]);
});

test("useDiff asks again when the turn's changes do, and at no other event", async () => {
  let asked = 0;
  const session = source({ diff: async () => [++asked] });
  const turn = { threadId: "root", turnId: "t" };
  await session.send({ type: "turn.started", ...turn, origin: "user" });
  const { result } = renderHook(() => useDiff(session, "t"));
  await session.send({ type: "turn.updated", ...turn, patch: { model: "m" } });
  await session.send({ type: "turn.updated", ...turn, patch: { changes: { files: 1 } } });
  await waitFor(() => expect(result.current).toMatchObject({ value: [2], loading: false }));
});

test("useUnsent and useConnection follow the session", async () => {
  const session = source({
    connection: "connecting",
    watch: (listener) => Object.assign(session, { listener }) && (() => {}),
  });
  const { result } = renderHook(() => [useUnsent(session).map(({ id }) => id), useConnection(session)]);
  await session.send(
    { type: "prompt.queued", prompt: { id: "p", parts: [] } },
    { type: "prompt.dequeued", promptId: "p", unsent: true, error: { code: "session_closed", message: "" } },
  );
  act(() => Object.assign(session, { connection: "live" }).listener());
  expect(result.current).toEqual([["p"], "live"]);
});
