import { homedir } from "node:os";
import { Board } from "./board.ts";

const board = new Board(".", process.env.TASK_BOARD ?? `${homedir()}/.task-board`);
const [command, id = "", agent = "", prompt = "", ...more] = process.argv.slice(2);

if (command === "add") {
  const words = [id, agent, prompt, ...more];
  const tasks = words.flatMap((_, at) => (at % 3 === 0 ? [words.slice(at, at + 3) as [string, string, string]] : []));
  await Promise.all(tasks.map(async (task) => console.log(`${task[0]}: ${await board.add(...task)}`)));
} else if (command === "diff") for (const { diff } of await board.diff(id)) console.log(diff);
else if (command === "undo") for (const path of await board.undo(id)) console.log(`Restored ${path}`);
else if (command === "hand-over") console.log(await board.handOver(id, agent, prompt));
else if (command === "stop") await board.stop(id);
console.table(board.tasks());
