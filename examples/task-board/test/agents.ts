import { openSqliteStore } from "@turnwise/store-sqlite";
import { fakeAgent } from "@turnwise/testkit";
import { policy } from "../src/agents.ts";

const first = fakeAgent(async (turn) => {
  await turn.write(`${turn.prompt}.txt`, "draft\n");
  const push = await turn.command("git push");
  await turn.tool("update_task", { column: "review" });
  turn.say(`The push was ${push.status}.`);
});
const second = fakeAgent(async (turn) => {
  await turn.tool("update_task", { column: "blocked" });
  turn.say(turn.context);
});

export default async ({ data }) => ({
  store: await openSqliteStore({ path: `${data}/sessions.db` }),
  agents: { first: { adapter: first, options: { policy } }, second: { adapter: second, options: { policy } } },
});
