import { join, resolve } from "node:path";
import { openSession } from "@turnwise/core/node";
import { expect, test } from "vitest";
import { claude } from "../src/index.ts";
import { projectSlug, subagentFolder } from "../src/live/paths.ts";

async function launchOf(options = {}, env = {}, own = {}) {
  const launches = [];
  await claude(own).connect({ cwd: "/project", options, env, spawn: async (launch) => launches.push(launch) });
  return launches[0];
}

test("an option's value can't pass for a flag", async () => {
  const options = { model: "--help", mode: "plan", resume: "--version", fork: true };
  const { args } = await launchOf(options, {}, { args: ["--allowed-tools", "Read"] });
  expect(args.slice(-6)).toEqual([
    "--model=--help",
    "--permission-mode=plan",
    "--resume=--version",
    "--fork-session",
    "--allowed-tools",
    "Read",
  ]);
});

test("instructions and MCP servers are in no argument or variable", async () => {
  const mcpServers = { private: { url: "http://localhost", headers: { Authorization: "secret" } } };
  expect(JSON.stringify(await launchOf({ instructions: "secret", mcpServers }))).not.toContain("secret");
});

test("an empty resume token is refused, where Claude Code would start afresh", async () => {
  await expect(launchOf({ resume: " " })).rejects.toMatchObject({ code: "resume_failed" });
});

test("only the projects folder may be read", async () => {
  const foldersOf = async (env) => (await launchOf({}, env)).folders;
  expect(await foldersOf({ HOME: "/home/ada" })).toEqual([resolve(join("/home/ada", ".claude", "projects"))]);
  expect(await foldersOf({ HOME: "/home/ada", CLAUDE_CONFIG_DIR: "own" })).toEqual([resolve("/project/own/projects")]);
  expect(await foldersOf({})).toEqual([]);
});

test("a transcript's folder is spelled as the agent's system spells it", () => {
  const folder = subagentFolder({ cwd: "C:\\My app", session_id: "s" }, "C:\\Users\\ada\\.claude\\projects");
  expect(folder).toBe("C:\\Users\\ada\\.claude\\projects\\C--My-app\\s\\subagents");
});

test("long paths that begin alike have different folders", () => {
  const [one, two] = ["a", "b"].map((last) => projectSlug(`/${"x".repeat(300)}/${last}`));
  expect(one).toMatch(/^-x{199}-[0-9a-z]+$/);
  expect(one).not.toBe(two);
});

test("a budget in dollars with no prices is refused before the agent starts", async () => {
  const adapter = { ...claude(), connect: () => expect.unreachable() };
  await expect(openSession(adapter, { budget: { usd: 1 } })).rejects.toMatchObject({
    code: "unsupported",
    message: expect.stringContaining("`prices`"),
  });
});
