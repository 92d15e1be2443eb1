import type { ToolDefinition } from "../../contract/adapter.ts";
import { type CompiledSchema, compileSchema } from "../../contract/schema.ts";
import type { Tool, ToolContext } from "../../contract/tool.ts";
import { TurnwiseError } from "../../model/errors.ts";
import { type PromptPart, promptPartSchema } from "../../model/item.ts";
import { LIMITS } from "../../model/limits.ts";

/** The server that the app's tools belong to, on their items and to an agent that takes them over MCP. */
export const APP_SERVER = "app";

/** Providers allow 64 characters, and agents put the server's name in front. */
const NAME = /^[A-Za-z][\w-]{0,47}$/;
const NO_INPUT = { type: "object", properties: {} };

function contentOf(result: unknown): PromptPart[] {
  if (typeof result === "string") return [{ type: "text", text: result }];
  const list: unknown[] = Array.isArray(result) ? result : [result];
  const parts = list.slice(0, LIMITS.listEntries).flatMap((each) => {
    const { data } = promptPartSchema.safeParse(each);
    // An object with more fields than a part is the tool's own JSON.
    return data && Object.keys(data).length === Object.keys(each as object).length ? [data] : [];
  });
  if (parts.length > 0 && parts.length === list.length) return parts;
  return [{ type: "text", text: JSON.stringify(result) ?? "Done." }];
}

/** The app's tools, checked. */
export class ToolSet {
  readonly definitions: ToolDefinition[] = [];
  readonly #byName = new Map<string, { tool: Tool; schema: CompiledSchema }>();

  constructor(tools: Record<string, Tool>) {
    for (const [name, tool] of Object.entries(tools)) {
      const invalid = (why: string): Error => new TurnwiseError("invalid_argument", `Invalid tool "${name}": ${why}.`);
      if (!NAME.test(name)) throw invalid("a name is a letter and then up to 47 letters, digits, _ or -");
      if (typeof tool?.description !== "string" || typeof tool.run !== "function") {
        throw invalid("it needs a description and a run function");
      }
      const schema = compileSchema(tool.input ?? NO_INPUT, `input of tool "${name}"`);
      if ((schema.json.type ?? "object") !== "object") throw invalid("its input must be an object");
      this.#byName.set(name, { tool, schema });
      this.definitions.push({ name, description: tool.description, inputSchema: { type: "object", ...schema.json } });
    }
  }

  has(name: string): boolean {
    return this.#byName.has(name);
  }

  /** The tool that an agent means by a name such as `mcp__app__search` or `app_search`. */
  plainName(qualified: string): string | undefined {
    const name = /^(?:mcp[_.:/-]{1,2})?app(?:__|[_.:/-])(.+)$/.exec(qualified)?.[1];
    return name !== undefined && this.has(name) ? name : undefined;
  }

  /** Checks the input, runs the tool and gives its result. What this throws is for the model to read. */
  async run(name: string, input: unknown, context: ToolContext): Promise<PromptPart[]> {
    const entry = this.#byName.get(name);
    if (!entry) throw new Error(`There is no tool "${name}".`);
    const checked = await entry.schema.check(structuredClone(input ?? {}));
    if ("faults" in checked) throw new Error(`Invalid input:\n${checked.faults}`);
    context.signal.throwIfAborted();
    const content = contentOf(await entry.tool.run(checked.value, context));
    const texts = content.map((part) => (part.type === "text" ? part.text : part.data));
    const limit = LIMITS.toolResultBytes;
    if (texts.some(({ length }) => length > limit) || new Blob(texts).size > limit) {
      throw new TurnwiseError(
        "limit_exceeded",
        `The tool ran, but its result is over the limit of ${limit / 2 ** 20} MiB.`,
      );
    }
    return content;
  }
}
