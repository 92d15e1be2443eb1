/** A server with users, whose agents are in its own process. It sends its URL, then its heap whenever it is asked. */
import { join } from "node:path";
import { createServer } from "@turnwise/server";
import { listen } from "@turnwise/server/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { fakeAgent } from "@turnwise/testkit";
import { heapBytes } from "../measure.ts";

const [folder = ""] = process.argv.slice(2);

/** The prompt `wait` keeps its turn open, and a steer then says for how many seconds to stream 20 deltas a second. */
const adapter = fakeAgent(async (turn) => {
  if (turn.prompt !== "wait") return turn.say("A short answer. ".repeat(200));
  for (let left = Number(await turn.nextSteer()) * 4; left > 0; left--) {
    turn.say(["one ", "two ", "three ", "four ", "five "]);
    await turn.wait(250);
  }
});

const server = createServer({
  authenticate: (request) => ({ id: request.headers.get("authorization") ?? "" }),
  store: await openSqliteStore({ path: join(folder, "sessions.db") }),
  agents: { fake: { adapter } },
  directories: [folder],
  limits: { openSessions: 2000, idleMs: 500 },
});
process.on("disconnect", () => process.exit());
process.on("message", () => process.send?.(heapBytes()));
process.send?.((await listen(server)).url);
