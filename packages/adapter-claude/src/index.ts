export { claude } from "./adapter.ts";
export type { ClaudeOptions } from "./live/launch.ts";
export { claudeImporter } from "./transcript/importer.ts";
