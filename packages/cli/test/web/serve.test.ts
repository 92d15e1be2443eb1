import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { claude } from "@turnwise/adapter-claude";
import { openSqliteStore } from "@turnwise/store-sqlite";
import open from "open";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { serveInspector } from "../../src/web/serve.ts";

vi.mock("open", () => ({ default: vi.fn(async () => {}) }));

const recording = fileURLToPath(new URL("../../../../test-fixtures/recordings/claude/shell.jsonl", import.meta.url));
const assets = mkdtempSync(join(tmpdir(), "turnwise-assets-"));
for (const name of ["index.html", "inspector.js", "inspector.css", "icon.svg", "other.txt"]) {
  writeFileSync(join(assets, name), `text of ${name}`);
}
const store = await openSqliteStore({ path: ":memory:" });
afterAll(async () => {
  await store.close();
  rmSync(assets, { recursive: true });
});

async function serve(options = {}) {
  const lines = [];
  const defaults = { store, agents: {}, cwds: [assets], port: 0, open: false, assets, adapterFor: () => claude() };
  const inspector = await serveInspector({ ...defaults, print: (line) => lines.push(line), ...options });
  onTestFinished(inspector.close);
  const url = new URL(inspector.url);
  const get = (path, init) => fetch(url.origin + path, init);
  const api = (path) => get(`/api${path}`, { headers: { Authorization: `Bearer ${inspector.token}` } });
  return { ...inspector, lines, get, api, address: url, fragment: new URLSearchParams(url.hash.slice(1)) };
}

test("a token is made, and printed in the fragment of a loopback address", async () => {
  const [one, two] = [await serve(), await serve()];
  expect(one.lines).toEqual([`The inspector is at http://127.0.0.1:${one.address.port}/#token=${one.token}`]);
  expect(one.token).toMatch(/^[\w-]{32}$/);
  expect(one.token).not.toBe(two.token);
  expect((await one.get("/api/sessions")).status).toBe(401);
  expect(await (await one.api("/sessions")).json()).toEqual({ sessions: [] });
});

test("a given token reaches the browser intact, and is not printed", async () => {
  const { lines, url, fragment, address } = await serve({ token: "a&b=c#d+%", open: true });
  expect(fragment.get("token")).toBe("a&b=c#d+%");
  expect(lines).toEqual([`The inspector is at ${address.origin}/`]);
  await vi.waitFor(() => expect(open).toHaveBeenCalledWith(url));
});

test("the server runs on when no browser starts", async () => {
  vi.mocked(open).mockRejectedValueOnce(new Error("spawn xdg-open ENOENT"));
  const { lines, get } = await serve({ open: true });
  await vi.waitFor(() => expect(lines[1]).toContain("No browser could be started"));
  expect((await get("/")).status).toBe(200);
});

test("the page's files are served under a strict policy, and nothing else is", async () => {
  const { get } = await serve({ demo: { prompt: "Try me" } });
  const page = await get("/");
  expect(await page.text()).toBe("text of index.html");
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(page.headers.get("content-security-policy")).not.toMatch(/unsafe|\*|http/);
  expect((await get("/inspector.js")).headers.get("content-type")).toContain("text/javascript");
  expect(await (await get("/inspector.json")).json()).toEqual({ demo: { prompt: "Try me" } });
  for (const path of ["/other.txt", "/..%2fother.txt", "/__proto__"]) expect((await get(path)).status).toBe(404);
  expect((await get("/", { method: "POST" })).status).toBe(405);
});

test("a recording is the session that the address opens", async () => {
  const { api, fragment } = await serve({ recording });
  expect((await (await api("/sessions")).json()).sessions).toMatchObject([
    { id: fragment.get("session"), title: "shell.jsonl", readOnly: true },
  ]);
});

test.each([
  [{ recording: join(assets, "missing.jsonl") }, "not_found", /Can't read the recording .*missing\.jsonl/],
  [{ recording: join(assets, "other.txt") }, "invalid_recording", /recording/i],
  [{ assets: join(assets, "missing") }, "not_found", /page is not built/],
  [{ token: "" }, "invalid_argument", /token/],
])("%o is refused", async (options, code, message) => {
  await expect(serve(options)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

test("a port in use is refused, and free again after close", async () => {
  const first = await serve();
  const port = Number(first.address.port);
  await expect(serve({ port })).rejects.toMatchObject({ code: "conflict" });
  await first.close();
  expect((await serve({ port })).address.port).toBe(first.address.port);
});
