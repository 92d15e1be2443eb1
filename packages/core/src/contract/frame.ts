import * as z from "zod";

/** A file that has had no new line for this long since a drain began is quiet. */
export const QUIET_MS = 250;

const t = z.number();

export const frameSchema = z.discriminatedUnion("ch", [
  /** A line that the host wrote (`in`), or that the agent wrote to stdout (`out`) or stderr (`err`). */
  z.object({ t, ch: z.enum(["in", "out", "err"]), line: z.string() }),
  /** A line that appeared in a watched file. */
  z.object({ t, ch: z.literal("file"), path: z.string(), line: z.string() }),
  /** A file being drained has stopped growing. */
  z.object({ t, ch: z.literal("quiet"), path: z.string() }),
  /** The host had to pass something over, such as a line past the size limit. */
  z.object({ t, ch: z.literal("skip"), code: z.string(), reason: z.string() }),
  /** The agent is gone. `requested` is set when the app had asked for that, and `reason` when the link to it broke. */
  z.object({
    t,
    ch: z.literal("exit"),
    code: z.number().nullable(),
    signal: z.string().nullable(),
    requested: z.boolean().optional(),
    reason: z.string().optional(),
  }),
]);

/** One thing that the host saw or did. `t` is milliseconds from the start; a line comes without its line break. */
export type Frame = z.infer<typeof frameSchema>;
/** A frame that carries a line. */
export type LineFrame = Extract<Frame, { line: string }>;
/** A frame as a connection reports it. The runtime adds the time. */
export type Signal = Frame extends infer Each ? (Each extends Frame ? Omit<Each, "t"> : never) : never;
