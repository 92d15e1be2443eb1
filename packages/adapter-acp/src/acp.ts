import { type Capability, TurnwiseError } from "@turnwise/core";
import type { Adapter } from "@turnwise/core/adapter";
import * as z from "zod";
import { AcpDecoder } from "./decoder.ts";
import type { AcpOptions } from "./options.ts";

/** What some ACP agent can do. The handshake narrows it. */
const CAPABILITIES: readonly Capability[] = [
  "model",
  "mode",
  "instructions",
  "mcpServers",
  "resume",
  "fork",
  "images",
  "steer",
  "interrupt",
  "setOption",
  "stop",
  "listSessions",
  "approvals",
  "questions",
  "subagents",
  "usage",
];

const ABSOLUTE_PATH = /^(?:[/\\]|[a-z]:[/\\])/i;

const optionsSchema = z.object({
  command: z.string().min(1),
  args: z.array(z.string()).optional(),
  name: z.string().min(1).optional(),
  install: z.string().optional(),
  protocolVersion: z.literal([1, 2]).optional(),
  authMethod: z.string().optional(),
  history: z.boolean().optional(),
  stdoutEchoes: z.boolean().optional(),
  fs: z.literal([true, false, "read-only"]).optional(),
  terminal: z.boolean().optional(),
  additionalDirectories: z.array(z.string().regex(ABSOLUTE_PATH, "expected an absolute path")).optional(),
});

/**
 * An adapter for any agent that speaks the Agent Client Protocol over stdio.
 *
 * @example
 * await using session = await openSession(acp({ command: "my-agent", args: ["--acp"] }), { cwd });
 */
export function acp(options: AcpOptions): Adapter {
  const { data: checked, error } = optionsSchema.safeParse(options);
  if (error) throw new TurnwiseError("invalid_argument", `Invalid options for acp():\n${z.prettifyError(error)}`);
  const { command, args = [], install, name = "acp", stdoutEchoes } = checked;
  return {
    contract: 1,
    name,
    protocol: "acp",
    ...(stdoutEchoes && { options: { stdoutEchoes } }),
    capabilities: CAPABILITIES,
    async connect(context) {
      const launch = { command, args, install };
      if (!checked.fs && !checked.terminal) return context.spawn(launch);
      // Only the services need Node, so a replay in a browser never loads them.
      const { withServices } = await import("./services/services.ts");
      return withServices(await context.spawn(launch), context, checked);
    },
    createDecoder: (context) => new AcpDecoder(context, checked),
  };
}
