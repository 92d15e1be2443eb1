import { type RequestOption, TurnwiseError } from "@turnwise/core";
import {
  type Command,
  type Decoder,
  type DecoderContext,
  type Fact,
  type Frame,
  parseJson,
  parseLine,
  promptContent,
  type Response,
  wire,
} from "@turnwise/core/adapter";
import { type AgentLine, agentLineSchema, type Call, type HostLine, hostLineSchema, MODELS, MODES } from "./wire.ts";

const readAgentLine = wire(agentLineSchema);
const readHostLine = wire(hostLineSchema);
const QUESTION = "answer";

function optionsOf(...kinds: RequestOption["kind"][]): RequestOption[] {
  return kinds.map((kind) => ({ id: kind, kind, label: kind }));
}

function itemOf(id: string, thread: string | undefined, call: Call): Fact {
  const item = { type: "item", id, thread } as const;
  switch (call.kind) {
    case "command":
      return { ...item, kind: "command", command: call.command, background: call.background };
    case "write": {
      const { path, isNew, diff } = call;
      return { ...item, kind: "fileChange", changes: [{ path, operation: isNew ? "add" : "update", diff }] };
    }
    case "read":
      return { ...item, kind: "tool", name: "read", title: call.path, reads: [call.path] };
    case "fetch":
      return { ...item, kind: "tool", name: "fetch", title: call.url, fetches: [call.url] };
    case "tool":
      return { ...item, kind: "tool", name: call.name, server: "app", input: parseJson(call.input) };
    case "ask":
      return { ...item, kind: "tool", name: "ask", questions: [{ text: call.question }] };
    case "subagent":
      return { ...item, kind: "subagent", description: call.description, background: call.background };
  }
}

function lineOf(command: Command): HostLine {
  const { id } = command;
  switch (command.type) {
    case "prompt":
      return { type: "prompt", id, parts: command.parts, schema: command.output?.schema, context: command.context };
    case "answer": {
      const { request, option, message, answers } = command;
      const ok = option.kind !== "deny";
      return { type: "answer", id: request, from: "person", ok, text: message, answers: answers?.[QUESTION] };
    }
    case "rewind":
      return { type: "rewind", id, turn: command.turns[0]?.checkpoint ?? "" };
    case "listSessions":
      throw new TurnwiseError("unsupported", "The fake agent lists no sessions.");
    default:
      return command;
  }
}

export class FakeDecoder implements Decoder {
  /** The calls that have not ended. */
  readonly #calls = new Map<string, Call>();

  constructor(private readonly context: DecoderContext) {}

  encode(command: Command): void {
    this.#send(lineOf(command));
  }

  respond(response: Response): void {
    const answer = { type: "answer", id: response.id.slice(response.id.indexOf(" ") + 1) } as const;
    if (response.type === "policy.verdict") {
      this.#send({ ...answer, from: "verdict", ok: response.deny === undefined, text: response.deny });
    } else this.#send({ ...answer, from: "result", ok: !response.isError, text: promptContent(response.content).text });
  }

  decode(frame: Frame): void {
    const value = (frame.ch === "in" || frame.ch === "out") && parseLine(frame, this.context);
    if (!value) return;
    const facts = frame.ch === "in" ? this.#fromHost(readHostLine(value)) : this.#fromAgent(readAgentLine(value));
    for (const fact of facts) this.context.report(fact);
  }

  #send(line: HostLine): void {
    this.context.write(JSON.stringify(line));
  }

  #fromHost(line: HostLine): Fact[] {
    const { id } = line;
    if (line.type === "interrupt") return [{ type: "cancel" }];
    if ("parts" in line) return [{ type: "prompt.sent", id, ...promptContent(line.parts) }];
    if (line.type !== "answer" || line.from !== "person") return [];
    const outcome = !line.ok ? "denied" : line.answers ? "answered" : "allowed";
    const answers = line.answers && { [QUESTION]: line.answers };
    return [{ type: "request.end", id, outcome, message: line.text, answers }];
  }

  #fromAgent(line: AgentLine): Fact[] {
    switch (line.type) {
      case "ready": {
        const { conversation: id, loggedIn } = line;
        const info = { agentVersion: "1.0.0", agentSessionId: id, resumeToken: id, auth: { loggedIn } };
        return [{ type: "info", ...info }, { type: "ready" }];
      }
      case "settings": {
        const configOptions = Object.entries({ model: MODELS, mode: MODES }).map(([id, values]) => {
          const choices = values.map((value) => ({ value, label: value }));
          return { id, label: id, value: id === "model" ? line.model : line.mode, choices };
        });
        return [{ type: "info", configOptions }];
      }
      case "begin":
        return [
          { type: "turn.start", id: line.turn, origin: "user" },
          { type: "turn", turn: line.turn, checkpoint: line.turn, model: line.model },
        ];
      case "took":
        return [{ type: "prompt.taken", id: line.prompt }];
      case "end":
        return [{ type: "turn.end", id: line.turn, status: line.status, error: line.error }];
      case "call":
        this.#calls.set(line.id, line.call);
        return [itemOf(line.id, line.thread, line.call)];
      case "check":
        return [{ type: "policy.check", id: `check ${line.id}`, item: line.id }];
      case "run": {
        const { id } = line;
        const call = this.#calls.get(id);
        if (call?.kind !== "tool") return [];
        return [{ type: "tool.call", id: `run ${id}`, item: id, name: call.name, input: parseJson(call.input) }];
      }
      case "approve": {
        const { id, title } = line;
        return [{ type: "request", id, item: id, kind: "approval", title, options: optionsOf("allow", "deny") }];
      }
      case "question": {
        const { id, text, multiple } = line;
        const choices = line.choices.map((label) => ({ label }));
        const questions = [{ id: QUESTION, text, choices, multiple, freeText: choices.length === 0 }];
        const options = optionsOf("answer", "deny");
        return [{ type: "request", id, item: id, kind: "question", title: text, questions, options }];
      }
      case "done":
        return this.#done(line);
      case "compacted":
        return [{ type: "item", kind: "compaction", id: line.id, trigger: "manual", status: "completed" }];
      case "rewound":
        return [{ type: "rewind", checkpoint: line.turn }];
      default:
        return [line];
    }
  }

  #done({ id, status, output, exitCode }: Extract<AgentLine, { type: "done" }>): Fact[] {
    const kind = this.#calls.get(id)?.kind;
    this.#calls.delete(id);
    const facts: Fact[] = [];
    if (exitCode !== undefined && kind === "command") {
      facts.push({ type: "output", id, mode: "final", text: output ?? "" });
      facts.push({ type: "exit", id, code: exitCode, source: "field" });
    } else if (status === "completed" && kind === "subagent") facts.push({ type: "item", kind, id, summary: output });
    else if (status === "completed" && (kind === "read" || kind === "fetch" || kind === "tool")) {
      facts.push({ type: "item", kind: "tool", id, output });
    }
    const error = status !== "completed" && exitCode === undefined ? output : undefined;
    return [...facts, { type: "item.end", id, status, error }];
  }
}
