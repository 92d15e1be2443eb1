import type { Adapter, Turn } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";
import { rules } from "@turnwise/policy";

export interface Run {
  cwd: string;
  /** The commands that may run, with any further arguments. */
  commands: string[];
  /** Gets each verdict, for an audit log. */
  log(entry: { allowed: boolean; title: string; reason?: string }): void;
}

/** Runs one prompt with nobody watching: rules decide each call, and questions go unanswered. */
export async function runUnattended(adapter: Adapter, prompt: string, { cwd, commands, log }: Run): Promise<Turn> {
  const decide = rules({
    allow: [...commands.map((command) => ({ command })), { read: "**" }, { write: "**" }],
    deny: [{ write: "**/.*" }],
    otherwise: "deny",
  });
  await using session = await openSession(adapter, {
    cwd,
    settings: "none",
    budget: { ms: 30 * 60_000 },
    async policy(call) {
      const verdict = await decide(call);
      const { item } = call;
      const title = item.kind === "command" ? item.command : item.kind;
      log({ allowed: verdict === "allow", title, reason: typeof verdict === "object" ? verdict.deny : undefined });
      return verdict;
    },
    onApproval: () => "deny",
    onQuestion: () => "deny",
  });
  const turn = await session.prompt(prompt);
  await session.idle();
  return turn;
}
