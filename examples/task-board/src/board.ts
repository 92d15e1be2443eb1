import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import type { FileChange } from "@turnwise/core";
import { tool } from "@turnwise/core/node";
import { createKeeper, type Keeper, type KeeperOptions, type KeptSession } from "@turnwise/keeper";
import { type Changes, createWorktree, trackChanges } from "@turnwise/workspace";
import * as z from "zod";

export interface Task {
  id: string;
  agent: string;
  column: "doing" | "review" | "blocked";
}

/** Tasks that agents work on, each on its own branch. All that it knows is on disk, so any process can take over. */
export class Board {
  readonly #keeper: Keeper;

  constructor(
    private readonly repo: string,
    private readonly dir: string,
    keeper: Partial<KeeperOptions> = {},
  ) {
    const setup = new URL("agents.ts", import.meta.url);
    this.#keeper = createKeeper({ dir: `${dir}/keepers`, setup, data: dir, ...keeper });
    mkdirSync(`${dir}/tasks`, { recursive: true });
  }

  tasks(): Task[] {
    return readdirSync(`${this.dir}/tasks`).map((id) => this.#read(id));
  }

  /** Resolves with the agent's reply. If this process dies first, the agent works on. */
  async add(id: string, agent: string, prompt: string): Promise<string> {
    if (!/^\w[\w-]*$/.test(id)) throw new Error(`A task's name is letters, digits, _ and -, not "${id}".`);
    const { path } = await createWorktree({ repo: this.repo, branch: id, dir: this.dir, reuse: true });
    const session = await this.#keeper.open(agent, { id, cwd: path, ...this.#options(id) });
    this.#write({ id, agent, column: "doing" });
    return this.#use(session, async () => (await session.prompt(prompt)).text);
  }

  /** Waits for the agent to finish, and gives all that it changed. */
  async diff(id: string): Promise<FileChange[]> {
    const session = await this.#join(id);
    return this.#use(session, (changes) => session.idle().then(() => changes.diff()));
  }

  /** Takes back the last turn's changes, and gives the files that it restored. */
  async undo(id: string): Promise<string[]> {
    const session = await this.#join(id);
    const turnId = session.state.thread()?.turns.at(-1)?.id ?? "";
    const { paths } = await this.#use(session, (changes) => changes.undo(turnId));
    this.#write({ ...this.#read(id), column: "doing" });
    return paths;
  }

  /** Another agent goes on with the conversation and the files. */
  async handOver(id: string, agent: string, prompt: string): Promise<string> {
    await this.stop(id);
    const session = await this.#keeper.open(agent, { reopen: id, handOver: true, ...this.#options(id) });
    this.#write({ id, agent, column: "doing" });
    return this.#use(session, async () => (await session.prompt(prompt)).text);
  }

  async stop(id: string): Promise<void> {
    await this.#keeper.stop(id).catch((error) => error.code === "not_found" || Promise.reject(error));
  }

  #options(id: string) {
    const update_task = tool({
      description: "Moves your task to another column of the board",
      input: z.object({ column: z.enum(["review", "blocked"]) }),
      run: ({ column }) => this.#write({ ...this.#read(id), column }),
    });
    return { tools: { update_task }, instructions: "When you are done, or stuck, call update_task." };
  }

  /** A keeper that nobody uses exits, and the session is then reopened in a new one. */
  #join(id: string): Promise<KeptSession> {
    return this.#keeper.attach(id, this.#options(id)).catch((error) => {
      if (error.code !== "not_found") throw error;
      return this.#keeper.open(this.#read(id).agent, { reopen: id, ...this.#options(id) });
    });
  }

  async #use<Value>(session: KeptSession, work: (changes: Changes) => Promise<Value>): Promise<Value> {
    try {
      return await work(await trackChanges(session, { dir: this.dir }));
    } finally {
      session.detach();
    }
  }

  #read(id: string): Task {
    return JSON.parse(readFileSync(`${this.dir}/tasks/${id}`, "utf8"));
  }

  #write(task: Task): void {
    writeFileSync(`${this.dir}/tasks/${task.id}`, JSON.stringify(task));
  }
}
