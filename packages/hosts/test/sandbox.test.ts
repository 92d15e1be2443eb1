import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { sandboxHost } from "@turnwise/hosts";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { bubblewrapMissing, closedAfter, newFolder, sh } from "./helpers.ts";

afterEach(() => void vi.unstubAllEnvs());

async function layout() {
  const root = await newFolder();
  const at = (path) => join(root, path);
  for (const folder of ["work/config", "private/shared"]) await mkdir(at(folder), { recursive: true });
  for (const file of ["work/config/.env", "private/key"]) await writeFile(at(file), "secret");
  await writeFile(at("readme"), "public");
  await symlink(at("private/key"), at("work/to-key"));
  await symlink(root, at("work/to-root"));
  vi.stubEnv("HOME", root);
  const hidden = ["~/private", at("work/config/.env"), at("later")];
  return { at, host: await closedAfter(sandboxHost({ writable: [at("work"), "~/private/shared"], hidden })) };
}

async function webServer(words) {
  const server = createServer((_, response) => response.end(words));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Prints what each request gets: sent directly, to the proxy, and through a tunnel of the proxy. */
const CLIENT = `
const http = require("node:http");
const { text } = require("node:stream/consumers");
const proxy = { host: "127.0.0.1", port: process.env.HTTPS_PROXY?.split(":")[2] };
const get = (options) => new Promise((resolve) =>
  http.get({ agent: false, ...options }, (reply) => resolve(text(reply))).on("error", ({ code }) => resolve(code)));
const tunnel = (path) => new Promise((resolve) =>
  http.request({ ...proxy, agent: false, method: "CONNECT", path }).end().on("connect", ({ statusCode }, socket) =>
    resolve(statusCode === 200 ? get({ agent: undefined, createConnection: () => socket }) : socket.destroy() && statusCode)));
(async () => {
  const seen = [];
  for (const port of process.env.PORTS.split(" ")) {
    seen.push(await get({ host: "127.0.0.1", port }));
    if (proxy.port) seen.push(await get({ ...proxy, path: "http://127.0.0.1:" + port }), await tunnel("127.0.0.1:" + port));
  }
  console.log(JSON.stringify(seen));
})();`;

describe.skipIf(bubblewrapMissing())("sandboxHost", () => {
  test("a process writes only where it may, and reads nothing hidden", async () => {
    const { at, host } = await layout();
    const attempts = {
      "echo x >new": true,
      'echo x >"$TMPDIR/new"': true,
      "echo x >../private/shared/new": true,
      "cat ../readme": true,
      "bwrap --unshare-user --bind / / touch nested": true,
      "bwrap --unshare-user --bind / / touch ../new": false,
      "echo x >../new": false,
      "echo x >to-root/readme": false,
      "echo x >../private/new": false,
      "echo x >config/.env": false,
      "cat ../private/key": false,
      "cat to-key": false,
      "grep secret config/.env": false,
      "mv config elsewhere": false,
    };
    const script = Object.keys(attempts).map((line) => `(${line}) >/dev/null && echo true || echo false`);
    const { stdout } = await sh(host, script.join("\n"), { cwd: at("work") });
    const results = stdout.split("\n").map((line) => line === "true");
    expect(Object.fromEntries(Object.keys(attempts).map((line, i) => [line, results[i]]))).toEqual(attempts);
    expect(await readFile(at("private/shared/new"), "utf8")).toBe("x\n");

    await host.close();
    expect(existsSync(host.env.TMPDIR)).toBe(false);
    await expect(sh(host, "true")).rejects.toThrow("closed");
  });

  test("read, write, realpath and follow have the same limits", async () => {
    const { at, host } = await layout();
    await host.write(at("work/deep/new"), "x");
    expect(String(await host.read(at("readme"), 0, 100))).toBe("public");
    for (const path of ["new", "work/to-root/readme", "private/new", "work/config/.env"]) {
      await expect(host.write(at(path), "x"), path).rejects.toThrow(at(path));
    }
    await writeFile(at("later"), "secret");
    for (const path of ["private/key", "work/to-key", "work/config/.env", "later"]) {
      await expect(host.read(at(path), 0, 100), path).rejects.toThrow(at(path));
    }
    expect(await host.realpath(at("work/to-key"))).toBeUndefined();
    const followed = host.follow(at("work/config/.env"), 0, new AbortController().signal);
    await expect(followed.next()).rejects.toThrow("not a regular file");
    expect([await readFile(at("readme"), "utf8"), existsSync(at("new"))]).toEqual(["public", false]);
  });

  test("a variable that a program is not given is nowhere in the sandbox", async () => {
    vi.stubEnv("APP_SECRET", "kept-outside");
    const host = await closedAfter(sandboxHost({ writable: [] }));
    expect(host.env.APP_SECRET).toBe("kept-outside");
    const { stdout } = await sh(host, "cat /proc/[0-9]*/environ");
    expect(stdout).toContain("PATH=");
    expect(stdout).not.toContain("kept-outside");
  });

  test("the network is this machine's, or only the named hosts, or none", async () => {
    const [named, other] = [await webServer("named"), await webServer("other")];
    const seenWith = async (network) => {
      const host = await closedAfter(sandboxHost({ writable: [], network }));
      const env = { NODE: process.execPath, CLIENT, PORTS: `${named} ${other}` };
      return JSON.parse((await sh(host, 'NODE_USE_ENV_PROXY= "$NODE" -e "$CLIENT"', { env })).stdout);
    };
    expect(await seenWith(undefined)).toEqual(["named", "other"]);
    expect(await seenWith([])).toEqual(["ECONNREFUSED", "ECONNREFUSED"]);
    expect(await seenWith([`127.0.0.1:${named}`, "*.example.test"])).toEqual([
      ...["named", "named", "named"],
      ...["ECONNREFUSED", `The sandbox does not allow connections to 127.0.0.1:${other}.\n`, 403],
    ]);
  });

  test("it refuses where bubblewrap is missing, broken or could be replaced", async () => {
    const folder = await newFolder();
    vi.stubEnv("PATH", folder);
    const refused = (words) => ({ code: "unsupported", message: expect.stringContaining(words) });
    await expect(sandboxHost({ writable: [] })).rejects.toMatchObject(refused("Install the package bubblewrap"));
    await writeFile(join(folder, "bwrap"), "#!/bin/sh\necho no namespaces >&2; exit 1", { mode: 0o755 });
    await expect(sandboxHost({ writable: [] })).rejects.toMatchObject(refused("no namespaces"));
    await expect(sandboxHost({ writable: [folder] })).rejects.toMatchObject(refused("outside its writable folders"));
  });

  test.each([
    {},
    { writable: ["/no/such/folder"] },
    { writable: [""] },
    { writable: [], hide: ["~/.ssh"] },
    { writable: [], network: ["https://example.test/"] },
    { writable: [], network: ["*"] },
  ])("it refuses the options %j", async (options) => {
    await expect(sandboxHost(options)).rejects.toMatchObject({ code: "invalid_argument" });
  });
});
