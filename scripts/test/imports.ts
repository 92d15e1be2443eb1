import { readFileSync } from "node:fs";
import ts from "typescript";

/** Every module that a file names, for its types too. */
export function importsOf(file: string): string[] {
  return ts.preProcessFile(readFileSync(file, "utf8")).importedFiles.map(({ fileName }) => fileName);
}
