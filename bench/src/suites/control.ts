import { openSession, type SessionOptions, tool } from "@turnwise/core/node";
import { rules } from "@turnwise/policy";
import { type FakeResult, type FakeTurn, fakeAgent } from "@turnwise/testkit";
import * as z from "zod";
import { atMost, type Row, race } from "../measure.ts";

/** One turn of calls, each of which waits for the app before the next begins. */
async function roundTrips(
  count: number,
  call: (turn: FakeTurn) => Promise<FakeResult>,
  options: SessionOptions,
): Promise<void> {
  let completed = 0;
  const agent = fakeAgent(async (turn) => {
    for (let i = 0; i < count; i++) if ((await call(turn)).status === "completed") completed++;
  });
  await using session = await openSession(agent, options);
  await session.prompt("Go.");
  if (completed !== count) throw new Error(`Only ${completed} calls of ${count} completed.`);
}

/** The agent is in this process, so no pipe adds the same time to both sides. */
export default async function control(args: string[]): Promise<Row[]> {
  const count = args.includes("quick") ? 500 : 5000;
  const command = (turn: FakeTurn): Promise<FakeResult> => turn.command("npm test -- --run src/a.test.ts");
  const policy = rules({
    allow: [{ command: "npm test" }, { command: "git diff" }, { read: "**" }, { write: "src/**" }],
    deny: [{ command: "rm" }, { command: "git push" }],
  });
  const move = tool({ description: "Moves a task", input: z.object({ column: z.string() }), run: () => "moved" });
  const [approval = 0, ...others] = await race([
    () => roundTrips(count, command, { onApproval: () => "allow" }),
    () => roundTrips(count, command, { policy: () => "allow" }),
    () => roundTrips(count, command, { policy }),
    () => roundTrips(count, (turn) => turn.tool("move", { column: "review" }), { tools: { move } }),
  ]);
  const each = (ms = 0): number => (ms / count) * 1000;
  return ["a policy's verdict", "a verdict of rules() on a command", "a call of the app's tool"].map((work, index) =>
    atMost(`control: ${work}, against an approval`, each(others[index]), each(approval), 2, "µs"),
  );
}
