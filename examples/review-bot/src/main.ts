import { parseArgs } from "node:util";
import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { openSession } from "@turnwise/core/node";
import { rules } from "@turnwise/policy";
import * as z from "zod";

const review = z.object({
  verdict: z.enum(["ok", "changes"]),
  comments: z.array(z.object({ file: z.string(), line: z.number().int(), text: z.string() })),
});

const { values } = parseArgs({
  options: { agent: { type: "string", default: "claude" }, base: { type: "string", default: "main" } },
});
const adapter = [claude(), codex()].find(({ name }) => name === values.agent);
if (!adapter) throw new Error("--agent is claude or codex.");

const commands = ["git diff", "git log", "git show", "cat", "grep", "ls"];
await using session = await openSession(adapter, {
  // The branch under review must not give the agent hooks, servers or permissions.
  settings: "none",
  policy: rules({ allow: [{ read: "**" }, ...commands.map((command) => ({ command }))], otherwise: "deny" }),
  budget: { tokens: 2_000_000, ms: 600_000 },
  onApproval: () => "deny",
  onQuestion: () => "deny",
});
const { output, error } = await session.prompt(`Review the changes since ${values.base}.`, { output: review });
if (!output) throw new Error(`There is no review: ${error?.message ?? "the turn was interrupted"}`);

for (const { file, line, text } of output.comments) console.log(`${file}:${line}: ${text}`);
console.log(`Verdict: ${output.verdict}`);
process.exitCode = output.verdict === "ok" ? 0 : 1;
