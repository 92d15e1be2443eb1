export { codex } from "./adapter.ts";
export type { CodexOptions } from "./options.ts";
