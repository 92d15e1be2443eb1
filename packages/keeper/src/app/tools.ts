import { type CompiledSchema, compileSchema, type Tool, type ToolContext } from "@turnwise/core";
import type { ToolDescription } from "../protocol.ts";
import { invalid } from "./options.ts";

/** The tools that run in the app. */
export class AppTools {
  readonly #byName = new Map<string, { tool: Tool; schema: CompiledSchema | undefined }>();

  constructor(tools: Record<string, Tool> = {}) {
    for (const [name, tool] of Object.entries(tools)) {
      if (typeof tool?.description !== "string" || typeof tool.run !== "function")
        throw invalid(`Invalid tool "${name}": it needs a description and a run function.`);
      this.#byName.set(name, { tool, schema: tool.input && compileSchema(tool.input, `input of tool "${name}"`) });
    }
  }

  get names(): string[] {
    return [...this.#byName.keys()];
  }

  get descriptions(): Record<string, ToolDescription> {
    return Object.fromEntries(
      Array.from(this.#byName, ([name, { tool, schema }]) => [
        name,
        { description: tool.description, input: schema?.json },
      ]),
    );
  }

  /** What this throws is for the model to read. */
  async run(name: string, input: unknown, context: ToolContext): Promise<unknown> {
    const { tool, schema } = this.#byName.get(name) ?? {};
    if (!tool) throw new Error(`There is no tool "${name}".`);
    const checked = (await schema?.check(input)) ?? { value: input };
    if ("faults" in checked) throw new Error(`Invalid input:\n${checked.faults}`);
    context.signal.throwIfAborted();
    return tool.run(checked.value, context);
  }
}
