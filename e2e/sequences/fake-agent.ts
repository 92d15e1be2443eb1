/** A target that runs in this process, where a turn of the event loop stands for a few milliseconds. */
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Adapter } from "@turnwise/core";
import { type Decoder, type DecoderContext, type Fact, promptContent } from "@turnwise/core/adapter";
import { openSession } from "@turnwise/core/node";
import { gate } from "@turnwise/testkit";
import { Random } from "../fuzz/random.ts";
import { type FakeMachine, FakeProcess, type Input } from "./fake-process.ts";
import { Responder } from "./responder.ts";
import type { Target } from "./target.ts";

function createDecoder({ report, write }: DecoderContext): Decoder {
  const send = (input: Input): void => write(JSON.stringify(input));
  return {
    encode: send,
    recall: (id) => send({ type: "recall", id }),
    close: () => send({ type: "close" }),
    decode(frame) {
      if (frame.ch === "out") for (const fact of JSON.parse(frame.line) as Fact[]) report(fact);
      if (frame.ch !== "in") return;
      const input: Input = JSON.parse(frame.line);
      if (input.type === "prompt" || input.type === "steer") {
        report({ type: "prompt.sent", id: input.id, ...promptContent(input.parts) });
      } else if (input.type === "interrupt") report({ type: "cancel" });
      else if (input.type === "answer") {
        report({
          type: "request.end",
          id: input.request,
          outcome: input.option.kind === "allow" ? "allowed" : "denied",
        });
      }
    },
  };
}

/** The agent's timing follows from `seed`. */
export function startFakeAgent(seed: number, fault?: FakeMachine["fault"]): Target {
  const responder = new Responder({
    shell: (input) => ({ name: "shell", input }),
    backgroundShell: (input) => ({ name: "background", input }),
    write: (input) => ({ name: "shell", input }),
    subagent: (input) => ({ name: "subagent", input }),
    waitingCommand: () => "wait",
    release() {
      machine.commandGate.open();
      machine.commandGate = gate();
    },
  });
  const random = new Random(`timing ${seed}`);
  const machine: FakeMachine = { random, responder, fault, disk: new Map(), commandGate: gate() };
  const runs: FakeProcess[] = [];
  const adapter: Adapter = {
    contract: 1,
    name: "fake",
    protocol: "fake",
    capabilities: [
      "model",
      "resume",
      "fork",
      "steer",
      "interrupt",
      "setOption",
      "stop",
      "compact",
      "rewind",
      "approvals",
      "subagents",
    ],
    createDecoder,
    async connect(context) {
      const run = new FakeProcess(machine, context, `run${runs.length}`);
      return { pid: runs.push(run) - 1, write: (line) => run.write(JSON.parse(line)), close: async () => run.kill() };
    },
  };
  return {
    responder,
    models: ["first", "second"],
    patienceMs: 10_000,
    open: (options) => openSession(adapter, options),
    kill: ({ pid = -1 }) => runs[pid]?.kill(),
    processes: () => runs.flatMap(({ alive }, index) => (alive ? `run${index}` : [])),
    // Polling on every turn would take the processor from the thread of the store.
    pause: (ms) => (ms > 1 ? sleep(1) : nextTurn()),
    async [Symbol.asyncDispose]() {},
  };
}
