import { library } from "../../tsup.base.ts";

// `diff` and `tinyexec` are dev dependencies and so get bundled: core depends on zod alone.
export default library(["src/index.ts", "src/adapter.ts", "src/node.ts", "src/store.ts"]);
