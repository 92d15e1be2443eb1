/** What the connection finds out before it resumes a conversation, on its way to the decoder. */
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";

const findings = z.object({
  /** The conversation that is resumed, which may be a copy of the one that was asked for. */
  session: z.string().optional(),
  /** The user items that the agent lacks, latest first. */
  lost: z.array(z.string()),
  /** The unsent prompts that it holds. */
  found: z.array(z.object({ id: z.string(), checkpoint: z.string() })),
  /** Its last prompt, which a rewind must name. */
  lastPrompt: z.string().optional(),
  /** It holds prompts that a person typed in Claude Code itself. */
  continued: z.boolean().optional(),
});
export type Findings = z.infer<typeof findings>;
export const readFindings = wire(findings);

/** The field of a `keep_alive` line that carries them. Claude Code ignores the line, and the decoder gets its frame. */
export const FINDINGS = "turnwise_resumed";
