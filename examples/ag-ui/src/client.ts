import { type AgentSubscriber, HttpAgent } from "@ag-ui/client";
import type { ResumeEntry } from "@ag-ui/core";

export interface Person {
  show(line: string): void;
  confirm(question: string): Promise<boolean>;
}

/** Sends one prompt to any AG-UI agent, and resumes it after each interrupt. Nothing here knows of turnwise. */
export async function converse(url: string, prompt: string, { show, confirm }: Person): Promise<void> {
  const agent = new HttpAgent({ url, initialMessages: [{ id: crypto.randomUUID(), role: "user", content: prompt }] });
  const subscriber: AgentSubscriber = {
    onTextMessageEndEvent: ({ event, textMessageBuffer }) => {
      if (!event.subagentRunId) show(textMessageBuffer);
    },
    onToolCallEndEvent: ({ toolCallName, toolCallArgs }) => show(`${toolCallName} ${JSON.stringify(toolCallArgs)}`),
    onToolCallResultEvent: ({ event }) => show(`result ${JSON.stringify(event.content)}`),
    onRunErrorEvent: ({ event }) => show(`error ${event.message}`),
  };

  await agent.runAgent({}, subscriber);
  while (agent.pendingInterrupts.length > 0) {
    const resume: ResumeEntry[] = [];
    for (const { id, reason, message = reason } of agent.pendingInterrupts.splice(0)) {
      if (reason === "input_required") resume.push({ interruptId: id, status: "cancelled" });
      else resume.push({ interruptId: id, status: "resolved", payload: { approved: await confirm(message) } });
    }
    await agent.runAgent({ resume }, subscriber);
  }
}
