/**
 * Messages between the decoder and its own connection, which Codex never sees. They travel as frames, so that a
 * recording holds them and a replay takes the same path.
 */
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";

export const LOCAL = {
  /** A request for the text of files, by `paths`. */
  readFiles: "turnwise/readFiles",
  /** The hook waits for a verdict. */
  check: "turnwise/check",
  /** The hook has been ended without one. */
  withdrawn: "turnwise/withdrawn",
  verdict: "turnwise/verdict",
} as const;

/** The id of the connection's own login. Its request holds a key, and so is no frame. */
export const LOGIN_ID = "turnwise-login";

const text = z.string();

const filesSchema = z.record(text, text.nullable());
/** The files that exist, by path, each with its text, or `null` where that is too long or can't be read. */
export type FileTexts = z.infer<typeof filesSchema>;
export const readFileTexts = wire(z.object({ files: filesSchema }));

const hookInput = z.object({
  session_id: text,
  agent_id: text.nullish(),
  turn_id: text,
  cwd: text,
  tool_name: text,
  tool_input: z.unknown(),
  tool_use_id: text,
  /** The shell command that Codex applies as this patch. */
  parent_tool_use_id: text.nullish(),
});
export type HookInput = z.infer<typeof hookInput>;
export const readHookInput = wire(hookInput);
export const readCheck = wire(z.object({ id: text, call: hookInput, files: filesSchema }));
export const readVerdict = wire(z.object({ id: text, deny: text.optional() }));
