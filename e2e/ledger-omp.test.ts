import { omp } from "@turnwise/adapter-omp";
import { test } from "vitest";
import { checkLedger, declaredValues, installedFile, namedIn } from "./ledger/index.ts";
import { familyLedger } from "./pi-ledger.ts";

const declarations = (path) => installedFile("omp", `@oh-my-pi/pi-coding-agent/dist/types/${path}.d.ts`);
const rpc = declarations("modes/rpc/rpc-types");

familyLedger(
  omp(),
  {
    events: declarations("session/agent-session-events"),
    rpc,
    entries: declarations("session/session-entries"),
    ai: installedFile("omp", "@oh-my-pi/pi-ai/dist/types/types.d.ts"),
  },
  {
    events: {
      "advisor_*": "An advisor's notes come as messages, and these hold neither words nor amounts.",
      config_warnings_changed: "It has no content.",
      goal_updated: "The `goal` tool's item shows the change.",
      irc_message: "The message comes again when its reader takes it.",
      retry_fallback_succeeded: "The fallback has had its notice.",
      todo_auto_clear: "The plan that was shown stays in its turn.",
    },
    blocks: { redactedThinking: "It is encrypted." },
    updates: { image_end: "The message's end has it too." },
    roles: {
      developer: "A reminder for the model.",
      fileMention: "A file that a prompt names.",
    },
    entries: {
      credential_pin: "Which account a provider is called with.",
      mode_change: "A setting of the terminal's.",
      reset_boundary: "It clears the model's context, and nothing that was said.",
      service_tier_change: "A setting, which a resumed agent reports.",
      session_init: "A subagent's system prompt and tools.",
      ttsr_injection: "Which rules have been shown to the model.",
    },
  },
);

test("frames about subagents", () => {
  checkLedger({
    values: declaredValues(rpc, "RpcSubagentFrame", { path: "type" }),
    mapped: namedIn("packages/adapter-omp/src/rpc/decoder.ts"),
  });
});
