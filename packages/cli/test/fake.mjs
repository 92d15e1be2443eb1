// The testkit's fake agent, as `--adapter` loads it. The prompt's first word says what it does.
import { fakeAgent } from "@turnwise/testkit";

const PLAYS = {
  tidy: async (turn) => turn.say(`${(await turn.command("rm -r build")).status} ${(await turn.command("ls")).status}`),
  count: (turn) => turn.answer({ count: 3 }),
  options: (turn) => turn.answer(turn.options),
  write: (turn) => turn.write("a.txt", `${turn.prompt}\n`),
  recall: (turn) => turn.say(turn.context ?? turn.history.join()),
  hang: (turn) => turn.wait(),
  async work(turn) {
    for (let step = 0; step < 3; step++) {
      turn.spend({ inputTokens: 900, outputTokens: 100 });
      await turn.read("schema.json");
    }
  },
};

export default function fake({ args = [] }) {
  const script = (turn) => (PLAYS[turn.prompt.split(" ")[0]] ?? (() => turn.say(turn.prompt)))(turn);
  const limited = args.includes("limited") && { without: ["cost", "reasoning"], policyKinds: ["command"] };
  return fakeAgent(script, {
    name: args.includes("other") ? "other" : undefined,
    loggedIn: !args.includes("logged-out"),
    ...limited,
  });
}
