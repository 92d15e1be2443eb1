import type { Adapter, Request, Turn } from "@turnwise/core";
import { type Decision, openSession, type SessionOptions } from "@turnwise/core/node";
import { type Policy, whyNot } from "./policy.ts";

/** One line of the audit log. */
export interface Verdict {
  title: string;
  /** Why it was denied. */
  reason: string | undefined;
}

export interface Run extends SessionOptions {
  policy: Policy;
  onVerdict(verdict: Verdict): void;
}

/** Runs one prompt with nobody watching: the policy decides each approval, and questions go unanswered. */
export async function runUnattended(adapter: Adapter, prompt: string, run: Run): Promise<Turn> {
  const { policy, onVerdict, ...options } = run;

  async function onApproval(request: Request): Promise<Decision> {
    const reason = await whyNot(policy, request.itemId === undefined ? undefined : session.state.item(request.itemId));
    onVerdict({ title: request.title, reason });
    if (reason === undefined) return "allow";
    // An agent whose protocol has room for the reason passes it on to the model.
    return { optionId: request.options.find(({ kind }) => kind === "deny")?.id, message: reason };
  }

  const session = await openSession(adapter, { cwd: policy.folder, onApproval, onQuestion: () => "deny", ...options });
  try {
    const turn = await session.prompt(prompt);
    await session.idle();
    return turn;
  } finally {
    await session.close();
  }
}
