import { omp } from "@turnwise/adapter-omp";
import type { Shape, Stream } from "../shape.ts";
import { blocks, type Dialect, OUTPUT, run, session, shellStep, step } from "./pi.ts";

type Line = Record<string, unknown>;

/** Each update has the whole message so far, twice, so OMP's own traffic is quadratic in a message's deltas. */
const OMP: Dialect = {
  update: (event, message) => ({
    type: "message_update",
    assistantMessageEvent: { ...event, partial: message },
    message,
  }),
  shellResult: {
    content: blocks(`${OUTPUT}\n\nWall time: 0.07 seconds`),
    details: { timeoutSeconds: 300, wallTimeMs: 69.4 },
  },
};

const TASK = "List the files.";
const ABOUT = { agent: "task", agentSource: "bundled", index: 0 };
const description = "List the project files";

function* child(id: string, deltas: number): Iterable<Line> {
  const about = { ...ABOUT, parentToolCallId: `call_${id}`, detached: false, sessionFile: `/home/user/s/${id}.jsonl` };
  const progress = { ...ABOUT, id, status: "running", task: TASK, description, recentTools: [], recentOutput: [] };
  yield { type: "subagent_lifecycle", payload: { id, ...about, status: "started" } };
  yield { type: "subagent_progress", payload: { ...about, task: TASK, assignment: TASK, progress } };
  for (const event of run(TASK, shellStep(OMP, deltas, `call_${id}_ls`), { isTerminal: true })) {
    yield { type: "subagent_event", payload: { id, event } };
  }
  yield { type: "subagent_lifecycle", payload: { id, ...about, description, status: "completed" } };
}

function* steps({ items, subagents, deltas }: Shape, turn: number): Iterable<Line> {
  for (let item = 0; item < items; item += 1) yield* shellStep(OMP, deltas, `call_${turn}_${item}`);
  for (let index = 0; index < subagents; index += 1) {
    const id = `Lister-${turn}-${index}`;
    const call = {
      id: `call_${id}`,
      name: "task",
      arguments: { context: "A demo.", tasks: [{ name: id, task: TASK }] },
    };
    const results = [{ ...ABOUT, id, task: TASK, description, exitCode: 0, output: "Found three.", aborted: false }];
    const text = `<task-result id="${id}" agent="task" status="completed">\n<output>\nFound three.\n</output>\n</task-result>`;
    yield* step(OMP, 0, call, child(id, deltas), { content: blocks(text), details: { results } });
  }
}

const stream: Stream = {
  adapter: omp(),
  cumulative: true,
  frames: (shape) => session(shape.turns, (prompt, turn) => run(prompt, steps(shape, turn), { isTerminal: true })),
};

export default stream;
