export type { Environment, Host } from "./contract/host.ts";
export type { LocalSession } from "./node/live-session.ts";
export { localHost } from "./node/local-host.ts";
export { openSession } from "./node/open-session.ts";
export type { Decision, SessionOptions } from "./node/options.ts";
export { resolveInside } from "./node/paths.ts";
export { type ReplayFileOptions, replayFile } from "./node/replay-file.ts";
export { readTranscript } from "./node/transcript.ts";
