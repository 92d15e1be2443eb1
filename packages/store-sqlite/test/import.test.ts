import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { importTranscript, openJournal } from "@turnwise/core/store";
import { expect, test } from "vitest";
import { all, newFolder, newStore, write } from "./helpers.ts";

const MINUTE = 60_000;

/** Each row is a fact, or names a subagent's file, or makes the importer throw. */
const importer = {
  contract: 1,
  name: "test",
  identify: ([first]) => (first.session ? { id: first.session, cwd: "/project" } : undefined),
  async read({ path, rows, list, report }) {
    const readFile = async (file) => {
      for await (const row of rows(file)) {
        if (row.throws) throw new Error(row.throws);
        if (row.children) for (const child of await list(row.children)) await readFile(child);
        else report(row.session ? { type: "info", resumeToken: row.session } : row);
      }
    };
    await readFile(path);
  },
};

const lines = (...rows) =>
  rows
    .flat()
    .map((row) => `${typeof row === "string" ? row : JSON.stringify(row)}\n`)
    .join("");
const begin = (minute, text) => [
  { type: "time", at: minute * MINUTE },
  { type: "turn.start", origin: "user" },
  { type: "item", kind: "user", id: `${text} ${minute}`, text },
];
const end = { type: "turn.end", status: "completed" };
const turn = (minute, text) => [...begin(minute, text), end];

/** What a live run that took these prompts would store. */
function run(...turns) {
  const info = { agent: "test", cwd: "/project", agentSessionId: "s", resumeToken: "live", capabilities: ["resume"] };
  const events = turns.flatMap(([minute, text]) => {
    if (text === "rewind") return { type: "turns.rewound", threadId: "root", turnIds: ["turn-2"], at: minute * MINUTE };
    const [where, at] = [{ threadId: "root", turnId: `live ${minute}` }, minute * MINUTE];
    const item = { kind: "user", id: where.turnId, status: "completed", startedAt: at, text };
    return [
      { type: "turn.started", ...where, origin: "user", at },
      { type: "item.started", ...where, itemId: item.id, item, at },
      { type: "turn.ended", ...where, status: "completed", at: at + 5000 },
    ];
  });
  return [
    { type: "session.opened", info: { ...info, configOptions: [], slashCommands: [] } },
    ...events,
    { type: "session.closed" },
  ];
}

async function setUp(...rows) {
  const [store, folder] = [await newStore(), newFolder()];
  const path = join(folder, "s.jsonl");
  const save = (...rows) => writeFileSync(path, lines({ session: "s" }, ...rows));
  save(...rows);
  return {
    store,
    folder,
    path,
    save,
    add: (...rows) => appendFileSync(path, lines(...rows)),
    load: async (options) => (await importTranscript(store, [importer], path, options))[0],
    resume: (...turns) => write(store, { id: "test-s", reopen: "test-s" }, run(...turns)),
    prompts: async (id = "test-s") => (await store.snapshot(id)).threads[0].turns.map(({ items }) => items[0].id),
  };
}

test("a turn that was cut short is completed in place", async () => {
  const { store, add, load } = await setUp(begin(1, "a"), { type: "item", kind: "command", id: "c", command: "ls" });
  const { events: after } = await load();
  add({ type: "output", id: "c", mode: "final", text: "x" }, { type: "item.end", id: "c", status: "completed" }, end);
  expect(await load()).toMatchObject({ outcome: "updated" });
  const added = (await all(store.events("test-s", { after }))).filter(({ type }) => !type.startsWith("session."));
  expect(added.map(({ type, patch }) => [type, patch])).toEqual([
    ["item.updated", { status: "completed", output: "x" }],
    ["turn.updated", { status: "completed" }],
  ]);
});

test("a last turn that later rows put in another light is read again", async () => {
  const call = { type: "item", kind: "command", id: "c", command: "make" };
  const before = [turn(1, "a"), begin(2, "b"), call].flat();
  const { store, save, load, prompts } = await setUp(before, {
    type: "item.end",
    id: "c",
    status: "failed",
    error: "?",
  });
  await load();
  save(before, { type: "item.end", id: "c", status: "interrupted" }, end, turn(3, "c"));
  await load();
  expect(await prompts()).toEqual(["a 1", "b 2", "c 3"]);
  const { item } = await store.item("test-s", "c");
  expect([item.status, item.error]).toEqual(["interrupted", undefined]);
});

test("turns that the agent has since abandoned are rewound", async () => {
  const { save, load, prompts } = await setUp(turn(1, "a"), turn(2, "b"), turn(3, "c"));
  await load();
  save(turn(1, "a"), turn(4, "d"));
  await load();
  expect(await prompts()).toEqual(["a 1", "d 4"]);
});

test("an older copy of the transcript takes nothing away", async () => {
  const { save, load, prompts } = await setUp(turn(1, "a"), turn(2, "b"));
  await load();
  save(turn(1, "a"));
  expect(await load()).toMatchObject({ outcome: "unchanged" });
  expect(await prompts()).toEqual(["a 1", "b 2"]);
});

test("of two files of one conversation, the one that went on later counts, however often both are imported", async () => {
  const { store, folder, prompts } = await setUp(turn(1, "a"), turn(2, "b"), turn(3, "c"));
  writeFileSync(join(folder, "t.jsonl"), lines({ session: "s" }, turn(1, "a"), turn(4, "d")));
  const load = async () => (await importTranscript(store, [importer], folder)).map(({ outcome }) => outcome);
  expect([await load(), await load()]).toEqual([
    ["created", "updated"],
    ["unchanged", "unchanged"],
  ]);
  expect(await prompts()).toEqual(["a 1", "d 4"]);
});

test("a subagent's file is noticed when it appears or grows, and missed by no one when it goes", async () => {
  const { store, folder, save, load } = await setUp();
  const children = join(folder, "children");
  const said = (id) => ({ type: "item", kind: "assistant", thread: "sub", id, text: id, status: "completed" });
  const heard = async () => {
    await load();
    return (await store.snapshot("test-s")).threads[1].turns[0].items.map(({ id }) => id);
  };
  save(begin(1, "a"), { type: "item", kind: "subagent", id: "sub" }, { children }, end);
  expect(await heard()).toEqual([]);
  mkdirSync(children);
  writeFileSync(join(children, "sub.jsonl"), lines(said("one")));
  expect(await heard()).toEqual(["one"]);
  appendFileSync(join(children, "sub.jsonl"), lines(said("two")));
  expect(await heard()).toEqual(["one", "two"]);
  rmSync(children, { recursive: true });
  expect(await heard()).toEqual(["one", "two"]);
});

test.each([
  ["by its time", turn(2.01, "b, as the agent expanded it")],
  ["by its prompt, when the clocks differ", turn(1.5, "b")],
])("a turn that ran through turnwise is known in the transcript %s", async (_how, rows) => {
  const { store, add, load, resume, prompts } = await setUp(turn(1, "a"));
  await load();
  await resume([2, "b"], [3, "/cost"]);
  add(rows);
  expect(await load()).toMatchObject({ outcome: "unchanged" });
  expect((await store.snapshot("test-s")).info.resumeToken).toBe("live");
  add(turn(4, "b"));
  await load();
  expect(await prompts()).toEqual(["a 1", "live 2", "live 3", "b 4"]);
  expect((await store.snapshot("test-s")).info.capabilities).toEqual(["resume"]);
});

test("turns made elsewhere before a resume are put in their place", async () => {
  const { add, load, resume, prompts } = await setUp(turn(1, "a"));
  await load();
  add(turn(2, "go on"), turn(3, "go on"));
  await resume([3, "go on"]);
  await load();
  expect(await prompts()).toEqual(["a 1", "go on 2", "go on 3"]);
});

test("a turn that was rewound through turnwise doesn't come back", async () => {
  const { load, resume, prompts } = await setUp(turn(1, "a"), turn(2, "b"));
  await load();
  await resume([3, "rewind"]);
  await load();
  expect(await prompts()).toEqual(["a 1"]);
});

test("a conversation that turnwise ran from its start is continued, not stored twice", async () => {
  const { store, load, prompts } = await setUp(turn(1, "a"), turn(2, "b"));
  await write(store, { id: "mine" }, run([1, "a"]));
  await write(store, { id: "fork", reopen: "mine", fork: true }, run([9, "z"]));
  expect(await load()).toMatchObject({ id: "mine", outcome: "updated" });
  expect(await prompts("mine")).toEqual(["live 1", "b 2"]);
});

test("a corrupt line and a torn last one are named, and the rest is kept", async () => {
  const { path, load, prompts } = await setUp(turn(1, "a"), '{"type":"ti\0', turn(2, "b"));
  appendFileSync(path, '{"type":');
  const { skipped, skippedCount } = await load();
  expect([skippedCount, ...skipped.map(({ message }) => message.split(" of ")[0])]).toEqual([2, "Line 6", "Line 11"]);
  expect(await prompts()).toEqual(["a 1", "b 2"]);
});

test("a file that is no transcript, or no file, is refused by name", async () => {
  const { store, path, load } = await setUp();
  for (const [content, why] of [
    ["\n", ": it is empty"],
    ["name,age\n", ", which has one JSON object on each line"],
    ['{"order":1}\n', " of test"],
  ]) {
    writeFileSync(path, content);
    await expect(load()).rejects.toMatchObject({
      code: "invalid_argument",
      message: `${path} is not a transcript${why}.`,
    });
  }
  rmSync(path);
  await expect(load()).rejects.toMatchObject({ code: "not_found", message: expect.stringContaining(path) });
  expect(await store.list()).toEqual({ sessions: [] });
});

test("a first import that fails or is aborted leaves nothing, and a folder goes on past it", async () => {
  const { store, folder, save, load } = await setUp(turn(1, "a"));
  const abort = new AbortController();
  await expect(load({ signal: abort.signal, onProgress: () => abort.abort() })).rejects.toMatchObject({
    code: "aborted",
  });
  save(turn(1, "a"), { throws: "boom" });
  writeFileSync(join(folder, "t.jsonl"), lines({ session: "t" }, turn(1, "a")));
  expect(await importTranscript(store, [importer], folder)).toMatchObject([
    { outcome: "failed", error: { code: "adapter_error" } },
    { outcome: "created" },
  ]);
  expect((await store.list()).sessions.map(({ id }) => id)).toEqual(["test-t"]);
});

test("a session that is running is not imported into", async () => {
  const { store, add, load } = await setUp(turn(1, "a"));
  await load();
  await openJournal(store, { id: "test-s", reopen: "test-s", agent: "test" }, { committed() {}, failed() {} });
  add(turn(2, "b"));
  await expect(load()).rejects.toMatchObject({ code: "conflict" });
});
