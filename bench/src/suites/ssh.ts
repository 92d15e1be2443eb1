/** A stream through `sshHost`, against plain `ssh cat`. Both end in the same decoder. `pnpm bench ssh [quick]`. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { acp } from "@turnwise/adapter-acp";
import { type Host, openSession } from "@turnwise/core/node";
import { sshHost } from "@turnwise/hosts";
import { startSshd } from "@turnwise/testkit/hosts";
import { atLeast, collectGarbage, type Row } from "../measure.ts";
import { SESSION_ID, turnLines } from "../streams/acp.ts";
import { TURN } from "../traffic.ts";

const ROUNDS = 3;

/** An ACP agent that answers its prompt with `cat`. */
const AGENT = String.raw`while read -r line; do
  id=$(printf %s "$line" | sed 's/.*"id":\([^,}]*\).*/\1/')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":1}' ;;
    *'"session/new"'*) result='{"sessionId":"${SESSION_ID}"}' ;;
    *) cat stream.jsonl; result='{"stopReason":"end_turn"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done`;

/** The time of the turn alone, without logging in. */
async function turnMs([command = "", ...args]: string[], cwd: string, items: number, host?: Host): Promise<number> {
  await using session = await openSession(acp({ command, args }), { cwd, host });
  collectGarbage();
  const start = performance.now();
  const turn = await session.prompt("Go.");
  const ms = performance.now() - start;
  if (turn.items.length !== items) throw new Error(`The turn has ${turn.items.length} items of ${items}.`);
  return ms;
}

export default async function ssh(args: string[]): Promise<Row[]> {
  const turns = args.includes("quick") ? 100 : 1000;
  const lines = Array.from({ length: turns }, (_, turn) => [...turnLines(turn, TURN)]).flat();
  const items = 1 + turns * (2 * TURN.items + TURN.subagents);
  const sshd = await startSshd();
  try {
    await writeFile(join(sshd.home, "stream.jsonl"), `${lines.join("\n")}\n`);
    await writeFile(join(sshd.home, "agent.sh"), AGENT);
    await using host = await sshHost(sshd);
    const ours: number[] = [];
    const plain: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await turnMs(["sh", "agent.sh"], sshd.home, items, host));
      plain.push(await turnMs(["ssh", ...sshd.args, sshd.destination, "sh agent.sh"], sshd.home, items));
    }
    const rate = (times: number[]): number => (lines.length / Math.min(...times)) * 1000;
    const work = `ssh: ${lines.length.toLocaleString("en")} updates through sshHost, against plain ssh cat`;
    return [atLeast(work, rate(ours), rate(plain), 0.5)];
  } finally {
    await sshd.stop();
  }
}
