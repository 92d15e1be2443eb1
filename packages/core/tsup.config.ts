import { copyFile } from "node:fs/promises";
import { library } from "../../tsup.base.ts";

export default {
  ...library(["src/index.ts", "src/adapter.ts", "src/node.ts"]),
  // `diff` is bundled, so that core depends on zod alone, and its licence travels with it.
  onSuccess: () => copyFile("node_modules/diff/LICENSE", "dist/diff.LICENSE"),
};
