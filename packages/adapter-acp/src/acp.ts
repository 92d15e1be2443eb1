import { CALL_KINDS, TurnwiseError } from "@turnwise/core";
import type { Adapter } from "@turnwise/core/adapter";
import * as z from "zod";
import { possibleCapabilities } from "./capabilities.ts";
import { AcpDecoder } from "./decoder.ts";
import type { AcpExtension } from "./extensions/extension.ts";
import type { AcpOptions } from "./options.ts";

const ABSOLUTE_PATH = /^(?:[/\\]|[a-z]:[/\\])/i;

function aFunction<Type>(): z.ZodType<Type> {
  return z.custom<Type>((value) => typeof value === "function", "expected a function");
}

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
  extensions: z.array(aFunction<AcpExtension>()).optional(),
  policy: z
    .object({
      kinds: z.array(z.enum(CALL_KINDS)),
      modes: z.tuple([z.string()], z.string()).optional(),
    })
    .optional(),
  prepare: aFunction<AcpOptions["prepare"]>().optional(),
  supports: z.array(z.enum(["reasoning", "settings", "literalPrompts"])).optional(),
  checksLogin: z.boolean().optional(),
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
  const { command, args = [], install, name = "acp", stdoutEchoes, policy } = checked;
  return {
    contract: 1,
    name,
    protocol: "acp",
    ...(stdoutEchoes && { options: { stdoutEchoes } }),
    capabilities: possibleCapabilities(checked),
    native: ["context"],
    policyKinds: policy?.kinds ?? [],
    async connect(context) {
      const added = await checked.prepare?.(context);
      const launch = { command, args: [...args, ...(added?.args ?? [])], env: added?.env, install };
      if (!checked.fs && !checked.terminal) return context.spawn(launch);
      // Only the services need Node, so a replay in a browser never loads them.
      const { withServices } = await import("./services/services.ts");
      return withServices(await context.spawn(launch), context, checked);
    },
    createDecoder: (context) => new AcpDecoder(context, checked),
  };
}
