// An agent that can be resumed. It answers with all the prompts that it remembers, and they are its resume token.
export default {
  contract: 1,
  name: "diary",
  protocol: "diary",
  capabilities: ["resume", "fork", "rewind"],
  async connect({ receive, options }) {
    const memory = JSON.parse(options.resume ?? "[]");
    function factsFor({ type, id, parts, turns }) {
      if (type === "start") return [{ type: "ready" }];
      if (type === "rewind") {
        memory.splice(-turns.length);
        return [
          { type: "rewind", count: turns.length },
          { type: "reply", id },
        ];
      }
      memory.push(parts[0].text);
      return [
        { type: "prompt.sent", id, text: parts[0].text },
        { type: "prompt.taken", id },
        { type: "item", kind: "assistant", id: `${id}-reply`, text: memory.join(" + "), status: "completed" },
        { type: "turn.end", status: "completed" },
      ];
    }
    function write(line) {
      const facts = factsFor(JSON.parse(line));
      const info = { type: "info", resumeToken: JSON.stringify(memory) };
      setTimeout(() => receive({ ch: "out", line: JSON.stringify([info, ...facts]) }));
    }
    return { write, close: async () => {} };
  },
  createDecoder: ({ report, write }) => ({
    encode: (command) => write(JSON.stringify(command)),
    decode: (frame) => frame.ch === "out" && JSON.parse(frame.line).forEach(report),
  }),
};
