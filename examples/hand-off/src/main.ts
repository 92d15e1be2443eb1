import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { openSession, tool } from "@turnwise/core/node";
import * as z from "zod";

const ask_codex = tool({
  description: "Hands a job to Codex, which may edit the files in this folder, and gives its report",
  input: z.object({ job: z.string().describe("All that Codex needs to know, since it sees nothing else") }),
  async run({ job }, { signal }) {
    // Interrupting Claude Code aborts `signal`, which ends Codex too.
    await using worker = await openSession(codex(), {
      signal,
      onApproval: (_request, { item }) => (item?.kind === "fileChange" ? "allow" : "deny"),
      onQuestion: () => "deny",
    });
    const turn = await worker.prompt(job);
    if (turn.status !== "completed") throw new Error(turn.error?.message ?? "Codex was interrupted.");
    return turn.text;
  },
});

await using session = await openSession(claude(), {
  tools: { ask_codex },
  instructions: "Plan and review yourself, and hand each change to Codex with ask_codex.",
  onApproval: () => "deny",
  onQuestion: () => "deny",
});
const turn = await session.prompt(process.argv.slice(2).join(" "));
console.log(turn.error?.message ?? turn.text);
if (turn.status !== "completed") process.exitCode = 1;
