import { EventEmitter, once } from "node:events";
import { compileSchema, type Failure, type Schema, type StandardSchema, type Tool } from "@turnwise/core";
import type { Link } from "../link.ts";
import type { AppCalls, KeeperCalls, ToolDescription } from "../protocol.ts";

export type AppLink = Link<KeeperCalls, AppCalls>;

const APP_DIED =
  "The app died or detached while this tool was running. It may have done all, part or none of its work, and it was not run again.";

/** The apps that are attached to this keeper, and what the session needs of them. It emits `change`. */
export class Apps extends EventEmitter {
  /** With the tools that each runs, in the order in which they attached. */
  readonly #links = new Map<AppLink, string[]>();

  constructor() {
    super();
    // Each call that waits for an app listens.
    this.setMaxListeners(0);
  }

  get size(): number {
    return this.#links.size;
  }

  set(link: AppLink, tools: string[]): void {
    if (link.isOpen) this.#links.set(link, tools);
    this.emit("change");
  }

  remove(link: AppLink): void {
    if (this.#links.delete(link)) this.emit("change");
  }

  /** Resolves when every app has left, or after `ms`. */
  async allLeft(ms: number): Promise<void> {
    const signal = AbortSignal.timeout(ms);
    while (this.size > 0 && !signal.aborted) await once(this, "change", { signal }).catch(() => {});
  }

  tellStoreFailed(error: Failure): void {
    for (const link of this.#links.keys()) link.call("storeFailed", error).catch(() => {});
  }

  /** A tool that an app runs. The app checks the input, since only it has the whole schema. */
  tool(name: string, { description, input: json }: ToolDescription): Tool {
    return {
      description,
      input: json && { "~standard": { jsonSchema: { input: () => json }, validate: (value: unknown) => ({ value }) } },
      run: async (input, { signal, itemId }) => {
        const link = await this.#appWith(name, signal);
        return link.call("runTool", { name, input, itemId }, signal).catch((error) => {
          throw link.isOpen ? error : new Error(APP_DIED);
        });
      },
    };
  }

  /** An answer must fit the JSON Schema, and while the app that asked for it is attached, its refinements too. */
  answerSchema(promptId: string, schema: Schema): StandardSchema {
    const compiled = compileSchema(schema, "output schema");
    const validate = async (value: unknown) => {
      const result = await compiled.check(value);
      const ask = (link: AppLink) => link.call("checkAnswer", { promptId, value }).catch(() => undefined);
      const faults = "faults" in result ? [result.faults] : await Promise.all(Array.from(this.#links.keys(), ask));
      const message = faults.find((each) => each !== undefined);
      return message === undefined ? { value } : { issues: [{ message }] };
    };
    return { "~standard": { jsonSchema: { input: () => compiled.json }, validate } };
  }

  /** The latest app that has the tool. It must answer first: a call that a dead app never saw can wait for the next. */
  async #appWith(tool: string, signal: AbortSignal): Promise<AppLink> {
    for (;;) {
      const [link] = [...this.#links].findLast(([each, tools]) => each.isOpen && tools.includes(tool)) ?? [];
      if (!link) await once(this, "change", { signal });
      else await link.call("ping", undefined, signal).catch((error) => (link.isOpen ? Promise.reject(error) : 0));
      if (link?.isOpen) return link;
    }
  }
}
