import { HttpAgent } from "@ag-ui/client";
import { EventSchemas } from "@ag-ui/core/schemas";
import { expect, onTestFinished, vi } from "vitest";

/** AG-UI's own client, which verifies every stream, on a server that is one function. It may not even warn. */
export function connect(serve) {
  const events = [];
  const warn = vi.spyOn(console, "warn");
  onTestFinished(() => {
    const { calls } = warn.mock;
    warn.mockRestore();
    expect(calls).toEqual([]);
  });
  const sse = () =>
    new TransformStream({
      transform(event, controller) {
        const json = JSON.stringify(event);
        events.push(EventSchemas.parse(JSON.parse(json)));
        controller.enqueue(Buffer.from(`data: ${json}\n\n`));
      },
    });
  const fetch = async (_, { body }) =>
    new Response((await serve(JSON.parse(body))).pipeThrough(sse()), {
      headers: { "content-type": "text/event-stream" },
    });
  const agent = new HttpAgent({ url: "http://127.0.0.1/unused", fetch });
  let prompts = 0;
  return {
    agent,
    events,
    /** Runs, and gives the last event. */
    async run({ text, resume } = {}) {
      if (text) agent.addMessage({ id: `prompt-${++prompts}`, role: "user", content: text });
      await agent.runAgent({ resume });
      return events.at(-1);
    },
  };
}
