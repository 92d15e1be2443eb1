/** A prompt's blocks, and the context that goes with it but is not the user's. */
import type { PromptPart } from "@turnwise/core";
import { fieldsOf, promptContent } from "@turnwise/core/adapter";
import { blockOfPart, partOfBlock, textOfBlock } from "./content.ts";

const CONTEXT_URI = "turnwise://context";
const MARK = "turnwise/context";
/** An agent that replays a prompt has dropped the mark, so the text has one too. */
const START = "<turnwise-context>\n";
const END = "\n</turnwise-context>\n";

function contextBlock(text: string): object {
  return { type: "text", text, _meta: { [MARK]: true } };
}

function isContext(block: unknown): boolean {
  return fieldsOf(fieldsOf(block)._meta)[MARK] === true;
}

/** The parts that the user sent, among a prompt's blocks. */
export function ownParts(blocks: readonly unknown[]): PromptPart[] {
  return blocks.filter((block) => !isContext(block)).map(partOfBlock);
}

/** A replayed prompt's text without the context that went with it. */
export function withoutContext(text: string): string {
  const start = text.indexOf(START);
  const end = text.lastIndexOf(END.trimEnd());
  return start < 0 || end < start ? text : text.slice(0, start) + text.slice(end + END.length);
}

/** Text as a Markdown quote, in which no tag or link has effect. */
export function quote(text: string): string {
  return text.replace(/[\\<[\]]/g, "\\$&").replace(/^/gm, "> ");
}

/** Makes each prompt's blocks. The first also carries what the session shows and the agent has lost. */
export class Prompts {
  /** The agent takes embedded resources. */
  embeds = true;
  #reminders: object[] = [];

  blocks(parts: readonly PromptPart[], context: string | undefined): object[] {
    const blocks: object[] = parts.map(blockOfPart);
    if (context !== undefined) {
      const text = START + context + END;
      const resource = { type: "resource", resource: { uri: CONTEXT_URI, text }, _meta: { [MARK]: true } };
      blocks.unshift(this.embeds ? resource : contextBlock(text));
    }
    // A slash command must come first, and doesn't reach the model.
    return promptContent(parts).text.startsWith("/") ? blocks : [...this.#reminders.splice(0), ...blocks];
  }

  /** The agent has dropped a prompt with these blocks. The next prompt tells the model what it was. */
  remind(blocks: readonly unknown[]): void {
    const { text, attachments = [] } = promptContent(ownParts(blocks));
    const note = "Earlier the user sent the message below, and your work on it was stopped. Don't resume it unasked.";
    this.#reminders.push(
      ...blocks.filter(isContext).map((block) => {
        return fieldsOf(block).type === "resource" ? contextBlock(textOfBlock(block)) : (block as object);
      }),
      contextBlock(`${START}${note}\n\n${quote(text)}${END}`),
      ...attachments.map((image) => ({ ...blockOfPart(image), _meta: { [MARK]: true } })),
    );
  }
}
