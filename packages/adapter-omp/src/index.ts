export { omp, pi } from "./adapter.ts";
export type { OmpOptions } from "./launch.ts";
export { ompImporter, piImporter } from "./transcript/importer.ts";
