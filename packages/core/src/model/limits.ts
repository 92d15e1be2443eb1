/** The stated limits. Input past one gets a diagnostic or a `limit_exceeded` error, and the session goes on. */
export const LIMITS = {
  /** One line from an agent or a watched file, in bytes. */
  lineBytes: 64 * 1024 * 1024,
  /** A command's kept output, in UTF-8 bytes, unless `maxOutputBytes` says otherwise. */
  outputBytes: 256 * 1024,
  /** Nesting of a tool's input and of provider extras. */
  jsonDepth: 128,
  /** Subagents within subagents. */
  subagentDepth: 32,
  /** Approvals and questions that wait at once. */
  pendingRequests: 1024,
  /** Files that one session follows at once. */
  watchedFiles: 256,
  /** Facts that wait for an item, thread or turn that the agent has not named yet. */
  waitingFacts: 100_000,
  /** Prompts in the queue. */
  queuedPrompts: 1024,
  /** The parts of a prompt, and the entries of any other list or map that an app passes. */
  listEntries: 1024,
  /** The result of one of the app's tools, in UTF-8 bytes, with images as base64. */
  toolResultBytes: 4 * 1024 * 1024,
  /** What a new agent is given of the conversation, in UTF-8 bytes. */
  handOverBytes: 128 * 1024,
  /** Events that an async iterator may lag behind. */
  bufferedEvents: 100_000,
} as const;
