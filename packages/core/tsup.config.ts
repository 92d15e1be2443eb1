import { copyFile } from "node:fs/promises";
import { library } from "../../tsup.base.ts";

/** These are bundled, so that core depends on zod alone. Their licences travel with them. */
const BUNDLED = ["diff", "tinyexec"];

export default {
  ...library(["src/index.ts", "src/adapter.ts", "src/node.ts", "src/store.ts"]),
  async onSuccess() {
    for (const name of BUNDLED) await copyFile(`node_modules/${name}/LICENSE`, `dist/${name}.LICENSE`);
  },
};
