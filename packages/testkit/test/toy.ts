import { parseLine, wire } from "@turnwise/core/adapter";
import * as z from "zod";

const id = z.string();
const readRow = wire(z.looseObject({ type: z.literal("row"), id, child: id, after: id.nullable(), text: z.string() }));
const readMessage = wire(
  z.discriminatedUnion("type", [
    z.looseObject({ type: z.enum(["hello", "cancel"]) }),
    z.looseObject({ type: z.enum(["prompt", "say", "run", "ran", "ask"]), id, text: z.string() }),
    z.looseObject({ type: z.enum(["begin", "end", "allow", "deny", "done"]), id }),
    z.looseObject({ type: z.literal("spawn"), id, path: z.string() }),
  ]),
);
const OPTIONS = ["allow", "deny"].map((kind) => ({ id: kind, kind, label: kind }));

function factsOf(message) {
  const { id, text } = message;
  switch (message.type) {
    case "hello":
      return [{ type: "ready" }];
    case "cancel":
      return [{ type: "cancel" }];
    case "prompt":
      return [{ type: "prompt.sent", id, text }];
    case "begin":
      return [{ type: "prompt.taken", id }];
    case "end":
      return [{ type: "turn.end", status: "completed" }];
    case "say":
      return [{ type: "item", kind: "assistant", id, text, status: "completed" }];
    case "run":
      return [{ type: "item", kind: "command", id, command: text }];
    case "ran":
      return [
        { type: "output", id, mode: "final", text },
        { type: "item.end", id, status: "completed" },
      ];
    case "ask":
      return [{ type: "request", id, item: id, kind: "approval", title: text, options: OPTIONS }];
    case "allow":
    case "deny":
      return [{ type: "request.end", id, outcome: message.type === "allow" ? "allowed" : "denied" }];
    case "spawn":
      return [
        { type: "item", kind: "subagent", id, description: "Survey", background: true },
        { type: "watch", id, path: message.path },
      ];
    case "done":
      return [{ type: "item.end", id, status: "completed" }];
  }
}

/** A sound adapter for a made-up protocol. `flaw(decode, context)` gives a decode function that has a fault. */
export function toy(flaw = (decode, _context) => decode) {
  return {
    contract: 1,
    name: "toy",
    protocol: "toy",
    capabilities: ["approvals", "subagents", "interrupt", "compact"],
    connect() {
      throw new Error("The toy agent exists only in recordings.");
    },
    createDecoder(context) {
      const decode = (frame, report = context.report) => {
        const value = ["in", "out", "file"].includes(frame.ch) && parseLine(frame, context);
        if (!value) return;
        if (value.type !== "row") return factsOf(readMessage(value)).forEach((fact) => void report(fact));
        const { id, child, after, text } = readRow(value);
        const place = frame.ch === "file" ? { after } : {};
        report({ type: "item", kind: "assistant", id, thread: child, ...place, text, status: "completed" });
      };
      return { decode: flaw(decode, context), encode() {} };
    },
  };
}
