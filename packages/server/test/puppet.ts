import { CAPABILITIES } from "@turnwise/core";
import { type Adapter, promptContent } from "@turnwise/core/adapter";

/**
 * An agent inside the test whose lines are lists of facts. It answers a prompt with its echo, except that one starting
 * with "hold" leaves its turn running for the test to fill.
 */
export function puppet(capabilities = CAPABILITIES) {
  const agents = [];
  const adapter: Adapter = {
    contract: 1,
    name: "puppet",
    protocol: "puppet",
    capabilities,
    async connect({ cwd, env, options, receive }) {
      const say = (...facts) => receive({ ch: "out", line: JSON.stringify(facts) });
      const exit = (code) => receive({ ch: "exit", code, signal: null });
      const agent = { cwd, env, options, say, exit, commands: [], closed: false };
      agents.push(agent);
      return {
        write(line) {
          const command = JSON.parse(line);
          agent.commands.push(command);
          setImmediate(() => say(...replyTo(command, options)));
        },
        async close() {
          agent.closed = true;
        },
      };
    },
    createDecoder: ({ report, write }) => ({
      encode: (command) => write(JSON.stringify(command)),
      decode(frame) {
        if (frame.ch === "out") for (const fact of JSON.parse(frame.line)) report(fact);
        if (frame.ch !== "in") return;
        const { type, id, parts, request, option } = JSON.parse(frame.line);
        if (parts) report({ type: "prompt.sent", id, ...promptContent(parts) });
        if (type === "interrupt") report({ type: "cancel" });
        if (type === "answer")
          report({ type: "request.end", id: request, outcome: option.kind === "deny" ? "denied" : "allowed" });
      },
    }),
  };
  const prompts = () =>
    agents.flatMap((agent) => agent.commands.flatMap(({ parts }) => (parts ? [promptContent(parts).text] : [])));
  return { adapter, agents, prompts, say: (...facts) => agents.at(-1).say(...facts) };
}

function replyTo(command, options) {
  const { type, id } = command;
  const reply = { type: "reply", id };
  const settings = (chosen) => ({
    type: "info",
    configOptions: ["model", "mode"].map((name) => ({ id: name, label: name, value: chosen[name] })),
  });
  switch (type) {
    case "start":
      return [{ ...settings(options), resumeToken: options.fork ? id : (options.resume ?? id) }, { type: "ready" }];
    case "prompt": {
      const { text } = promptContent(command.parts);
      if (text === "refuse")
        return [{ type: "prompt.refused", id, error: { code: "rate_limited", message: "Not now." } }];
      const echo = { type: "text", id: `echo-${id}`, kind: "assistant", delta: `echo: ${text}` };
      return [{ type: "prompt.taken", id }, ...(text.startsWith("hold") ? [] : [echo, done])];
    }
    case "steer":
      return [{ type: "prompt.taken", id }];
    case "interrupt":
      return [{ type: "turn.end", status: "interrupted" }];
    case "setOption":
      return [settings({ [command.option]: command.value }), reply];
    case "stop":
      return [{ type: "item.end", id: command.item, status: "interrupted" }, reply];
    case "compact":
      return [{ type: "item", id, kind: "compaction", summary: command.instructions, status: "completed" }, reply];
    case "rewind":
      return [{ type: "rewind", count: command.turns.length }, reply];
    case "listSessions":
      return [{ ...reply, value: [{ resumeToken: "kept", title: "An old one" }] }];
    default:
      return [];
  }
}

export const done = { type: "turn.end", status: "completed" };
export const delta = (id, text) => ({ type: "text", id, kind: "assistant", delta: text });
export const message = (id, text = id, more = {}) => ({
  type: "item",
  id,
  kind: "assistant",
  text,
  status: "completed",
  ...more,
});
export const approval = (id) => ({
  type: "request",
  id,
  kind: "approval",
  title: "rm -r build",
  options: [
    { id: "yes", kind: "allow", label: "Allow" },
    { id: "no", kind: "deny", label: "Deny" },
  ],
});

export function recordingOf(...facts) {
  const header = { recording: 1, protocol: "puppet", agent: "puppet", cwd: "/project" };
  const prompt = { type: "prompt", id: "p", parts: [{ type: "text", text: "Tidy the attic" }] };
  const frames = [
    { t: 1, ch: "in", line: JSON.stringify(prompt) },
    { t: 2, ch: "out", line: JSON.stringify([{ type: "prompt.taken", id: "p" }, ...facts]) },
  ];
  return [header, ...frames].map((line) => `${JSON.stringify(line)}\n`).join("");
}
