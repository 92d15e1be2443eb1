/** A part of a message that the protocol leaves to each agent, such as `rawInput`, `rawOutput` or `_meta`. */
export type Fields = Readonly<Record<string, unknown>>;
