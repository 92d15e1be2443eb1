import { type DecoderContext, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import { type ControlRequest, controlRequest, type RequestId } from "./lines.ts";

/** Its answer names the current model. The answer to `get_settings` does too, but can hold the settings' secrets. */
export const MODEL_QUERY = { subtype: "get_context_usage", detail: "summary" };

/** What the decoder asks for its own use. Each id derives from the line that called for it, so a replay knows it too. */
export class Queries {
  /** The agent answered the query at the start. Without that, as in an older recording, nothing may wait for one. */
  answering = false;
  readonly #context: DecoderContext;
  readonly #waiting = new Map<RequestId, (answer: Fields | undefined) => void>();

  constructor(context: DecoderContext) {
    this.#context = context;
  }

  /** `then` gets `undefined` if there is no answer to be had. */
  ask(id: string, request: ControlRequest, then: (answer: Fields | undefined) => void): void {
    if (!this.answering) {
      then(undefined);
      return;
    }
    this.#waiting.set(id, then);
    this.#context.write(controlRequest(id, request));
  }

  /** Gives the text that a call would overwrite, if Claude Code's rules let it read all of the file. */
  overwritten(
    id: RequestId,
    tool: string,
    { file_path: path }: Fields,
    then: (text: string | undefined) => void,
  ): void {
    if (tool !== "Write" || typeof path !== "string") then(undefined);
    else {
      this.ask(`read-${id}`, { subtype: "read_file", path }, (file) =>
        then(file?.truncated || file?.lossy ? undefined : stringOf(file?.contents)),
      );
    }
  }

  /** False if the answer is to no query. */
  answered(id: RequestId, answer: Fields | undefined): boolean {
    const then = this.#waiting.get(id);
    this.#waiting.delete(id);
    then?.(answer);
    return then !== undefined;
  }
}
