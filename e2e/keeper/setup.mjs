// A setup module with the fake agent. The prompt's first word says what the agent does.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { fakeAgent } from "@turnwise/testkit";

const report = (turn, { status, output }) => turn.say(`${status}: ${output}`);

const PLAYS = {
  command: async (turn, line) => report(turn, await turn.command(line)),
  tool: async (turn, input) => report(turn, await turn.tool("move", JSON.parse(input))),
  ask: async (turn) => turn.say(String(await turn.ask("Which?", { choices: ["this", "that"] }))),
  write: (turn, path) => turn.write(path, "text\n"),
  count: (turn) => turn.answer({ count: 3 }),
  That: (turn) => turn.answer({ count: 4 }),
  spend: (turn) => turn.spend({ inputTokens: 5000, outputTokens: 0 }) ?? turn.wait(),
  hang: (turn) => turn.wait(),
  async flood(turn) {
    for (;;) {
      turn.say(randomBytes(100_000).toString("base64"));
      await turn.wait(1);
    }
  },
  async until(turn, path) {
    while (!existsSync(`${turn.cwd}/${path}`)) await turn.wait(10);
  },
  async everything(turn, name) {
    await turn.subagent("Help", async (work) => work.say((await work.command("make")).status), { background: true });
    for (const word of ["One", "two"]) {
      turn.say([word, "."]);
      await turn.wait(3);
    }
    await turn.command("make test");
    report(turn, await turn.tool("move", { column: name }));
  },
};

function script(turn) {
  const [first, ...rest] = turn.prompt.split(" ");
  return PLAYS[first] ? PLAYS[first](turn, rest.join(" ")) : turn.say(turn.prompt);
}

const policy = ({ item }) => (item.command?.startsWith("rm") ? { deny: "Not that" } : "allow");

export default async ({ data }) => {
  if (data.fail === "throw") throw new Error("The vault is locked");
  if (data.fail === "exit") process.exit(console.error("Out of luck") ?? 7);
  return {
    store: await openSqliteStore({ path: data.store }),
    agents: {
      fake: { adapter: fakeAgent(script) },
      guarded: { adapter: fakeAgent(script), options: { policy } },
    },
  };
};
