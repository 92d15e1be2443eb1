export type { Environment, Host } from "./contract/host.ts";
export { localHost } from "./host/local-host.ts";
export { resolveInside } from "./host/paths.ts";
export { readTranscript } from "./import/transcript.ts";
export { openSession } from "./node/open-session.ts";
export type { Decision, SessionOptions } from "./node/options.ts";
export { type ReplayFileOptions, replayFile } from "./node/replay-file.ts";
export type { LocalSession } from "./session/live-session.ts";
