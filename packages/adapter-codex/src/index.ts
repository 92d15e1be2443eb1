export { codex } from "./adapter.ts";
export type { CodexOptions } from "./options.ts";
export { codexImporter } from "./rollout/importer.ts";
