import { pi } from "@turnwise/adapter-omp";
import { installedFile } from "./ledger/index.ts";
import { familyLedger } from "./pi-ledger.ts";

const declarations = (path) => installedFile("pi", `@earendil-works/pi-coding-agent/dist/${path}.d.ts`);

familyLedger(
  pi(),
  {
    events: declarations("core/agent-session"),
    rpc: declarations("modes/rpc/rpc-types"),
    entries: declarations("core/session-manager"),
    ai: installedFile("pi", "@earendil-works/pi-ai/dist/types.d.ts"),
  },
  {
    events: {
      bash_execution_update: "Output of the RPC's own `bash` command, whose response has it all.",
      queue_update: "Each prompt's response says whether it was queued.",
      "summarization_retry_*": "The compaction's own end tells how it went.",
    },
    roles: { system: "The system prompt." },
    entries: { context_edit: "It changes the model's context, and nothing that was said." },
    stopReasons: {
      pending: "Only a message that still streams has it.",
      deferred: "The provider answers later, in another message.",
    },
  },
);
