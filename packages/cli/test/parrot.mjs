// A third party's adapter in plain JavaScript, with its agent inside it. The prompt says what the agent does.
const HOSTILE = "a\x1b[2Jb\x1b]0;title\x07c\x9b31md\x1b]8;;http://x\x1b\\e\u202ef\x08g";
const OPTIONS = ["allow", "deny"].map((kind) => ({ id: kind, kind, label: kind }));
const say = (id, text, thread) => ({ type: "item", kind: "assistant", id, text, thread, status: "completed" });
const ended = { type: "turn.end", status: "completed" };

const PLAYS = {
  fail: () => [
    { type: "turn.end", status: "failed", error: { code: "agent_error", message: `Overloaded ${HOSTILE}` } },
  ],
  hang: (id) => [{ type: "item", kind: "command", id, command: "sleep 99" }],
  approve: (id) => [
    { type: "item", kind: "command", id, command: "rm -r build" },
    { type: "request", id, item: id, kind: "approval", title: "rm -r build", options: OPTIONS },
  ],
  ask: (id) => {
    const choices = [{ label: "Red" }, { label: "Blue" }];
    const questions = [{ id: "colour", text: "Which colour?", choices, multiple: false, freeText: false }];
    const options = [{ id: "answer", kind: "answer", label: "Answer" }, OPTIONS[1]];
    return [{ type: "request", id, kind: "question", title: "Which colour?", questions, options }];
  },
  delegate: (id) => [
    { type: "item", kind: "subagent", id: "child", description: "Survey", background: true },
    say("found", "Found one.", "child"),
    { type: "item", kind: "command", id, command: "make", thread: "child" },
    ended,
  ],
  finish: () => [{ type: "item.end", id: "child", status: "completed" }, ended],
  escapes: (id) => [
    say(`${id}-1`, HOSTILE),
    { type: "item", kind: "command", id, command: HOSTILE },
    { type: "output", id, mode: "final", text: HOSTILE },
    {
      type: "item",
      kind: "subagent",
      id: `${id}-2`,
      description: HOSTILE,
      summary: HOSTILE,
      status: "failed",
      error: HOSTILE,
    },
    {
      type: "item",
      kind: "tool",
      id: `${id}-3`,
      name: HOSTILE,
      server: HOSTILE,
      input: { HOSTILE },
      output: HOSTILE,
      status: "completed",
    },
    {
      type: "item",
      kind: "fileChange",
      id: `${id}-4`,
      changes: [{ path: HOSTILE, diff: HOSTILE }],
      status: "completed",
    },
    { type: "item", kind: "plan", id: `${id}-5`, steps: [{ text: HOSTILE, status: "pending" }] },
    { type: "item", kind: "notice", id: `${id}-6`, text: HOSTILE },
    { type: "diagnostic", code: "odd", message: HOSTILE },
    { ...ended, stopReason: HOSTILE, model: HOSTILE },
  ],
};

function factsFor({ type, id, parts, request, option, answers }) {
  if (type === "start") return [{ type: "ready" }];
  if (type === "interrupt") return [ended];
  if (type === "answer") {
    const outcome = { allow: "allowed", deny: "denied", answer: "answered" }[option.kind];
    const result = answers
      ? say(request, `You like ${answers.colour}.`)
      : { type: "item.end", id: request, status: "completed" };
    return [{ type: "request.end", id: request, outcome }, result, ended];
  }
  const [{ text }] = parts;
  const play = Object.hasOwn(PLAYS, text) ? PLAYS[text](`${id}-item`) : [say(`${id}-item`, `You said: ${text}`), ended];
  return [{ type: "prompt.sent", id, text }, { type: "prompt.taken", id }, ...play];
}

export default function parrot() {
  return {
    contract: 1,
    name: "parrot",
    protocol: "parrot",
    capabilities: ["approvals", "questions", "interrupt", "subagents", "images"],
    async connect({ receive }) {
      // As a real agent's pipes do, this keeps the process alive.
      const alive = setInterval(() => {}, 1000);
      function write(line) {
        const command = JSON.parse(line);
        if (command.parts?.[0].text === "crash") receive({ ch: "exit", code: 9, signal: null });
        else setTimeout(() => receive({ ch: "out", line: JSON.stringify(factsFor(command)) }));
      }
      return { write, close: async () => clearInterval(alive) };
    },
    createDecoder: ({ report, write }) => ({
      encode: (command) => write(JSON.stringify(command)),
      decode: (frame) => frame.ch === "out" && JSON.parse(frame.line).forEach(report),
    }),
  };
}
