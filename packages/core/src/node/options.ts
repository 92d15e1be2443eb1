import * as z from "zod";
import type { Environment, Host } from "../contract/host.ts";
import type { Policy } from "../contract/policy.ts";
import type { Tool } from "../contract/tool.ts";
import { TurnwiseError } from "../model/errors.ts";
import { type AgentOptions, agentOptionsSchema } from "../model/options.ts";
import { type Budget, budgetSchema, CALL_KINDS, type CallKind } from "../model/session.ts";
import { checked, checkWidth } from "../session/checks.ts";
import { APP_SERVER } from "../session/control/tool-set.ts";
import type { Prices } from "../session/control/totals.ts";
import type { Handler } from "../session/handlers.ts";
import type { Listener } from "../state/state.ts";
import type { Store } from "../storage/store.ts";

/** The options of `openSession`, which are the same for every agent. One that the agent lacks is refused. */
export interface SessionOptions extends AgentOptions {
  /** Where the agent works. The default is the host's `cwd`, or else this process's working directory. */
  cwd?: string;
  /** Merged over the host's environment. It is never stored or recorded. */
  env?: Environment;
  /** `env` is the whole environment. */
  replaceEnv?: boolean;
  /** Where the agent runs. The default is `localHost`. */
  host?: Host;
  /** Closes the session, or gives up opening it. */
  signal?: AbortSignal;
  /** Decides each approval. If it throws, the request is denied. Without it, approvals wait in the state. */
  onApproval?: Handler;
  /** Answers each question, in the same way. */
  onQuestion?: Handler;
  /** Functions of the app's that the agent can call, by name. They need no approval, but a policy sees them. */
  tools?: Record<string, Tool>;
  /** Decides every call before it runs, whatever the agent's mode and settings. */
  policy?: Policy;
  /** The kinds of call that the policy must see. The default is all, and an agent that shows fewer is refused. */
  policyKinds?: readonly CallKind[];
  /** How long the policy has for one verdict before the call is denied. The default is 30 s. */
  policyTimeoutMs?: number;
  /** Past one of these limits all work stops, and the turn fails with `budget_exceeded`. */
  budget?: Budget;
  /** What tokens cost, for `info.totals` and a budget in dollars. */
  prices?: Prices;
  /** A subscriber that also hears the events from before `openSession` resolves. */
  onEvent?: Listener;
  /** Gets what a subscriber or handler throws. The default is `console.error`. */
  onListenerError?: (error: unknown) => void;
  /** A file to save the session's frames in, with keys, tokens and the home path redacted. */
  record?: string;
  /** How much of each command's output is kept. The default is 256 KiB. */
  maxOutputBytes?: number;
  /** How long the agent has to become ready. The default is 60 s. */
  handshakeTimeoutMs?: number;
  /** How long the agent has for a command. The default is 60 s, and 10 minutes to compact or to take a prompt. */
  commandTimeoutMs?: number;
  /** Keeps the session. Subscribers then see an event only once it is committed. */
  store?: Store;
  /** The id of a new session. The default is a random UUID. */
  id?: string;
  /** The id of a session in `store` to continue, or with `fork`, to continue in a copy. */
  reopen?: string;
  /** With `reopen`: the agent starts a new conversation, and is given the stored one as context. It may be any agent. */
  handOver?: boolean;
  /** Whom the session belongs to, in the app's own terms. A reopened or forked session keeps it. */
  user?: string;
  /** The app's own labels, which a store's list can filter by. A reopened or forked session keeps them. */
  metadata?: Record<string, string>;
}

const callback = z.custom((value) => typeof value === "function", "expected a function").optional();
const milliseconds = z
  .number()
  .positive()
  .max(2 ** 31 - 1)
  .optional();
const price = z.number().min(0);
const priceSchema = z.strictObject({
  input: price,
  output: price,
  cacheRead: price.optional(),
  cacheWrite: price.optional(),
});

const schema = agentOptionsSchema.extend({
  cwd: z.string().optional(),
  env: z.custom((value) => typeof value === "object" && value !== null, "expected an object").optional(),
  replaceEnv: z.boolean().optional(),
  host: z.unknown().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onApproval: callback,
  onQuestion: callback,
  onEvent: callback,
  onListenerError: callback,
  record: z.string().optional(),
  maxOutputBytes: z.number().int().min(4).optional(),
  handshakeTimeoutMs: milliseconds,
  commandTimeoutMs: milliseconds,
  tools: z.record(z.string(), z.unknown()).optional(),
  policy: callback,
  policyKinds: z.array(z.enum(CALL_KINDS)).optional(),
  policyTimeoutMs: milliseconds,
  budget: budgetSchema.optional(),
  prices: z.record(z.string(), priceSchema).optional(),
  handOver: z.boolean().optional(),
  user: z.string().min(1).max(256).optional(),
  metadata: z.record(z.string().max(256), z.string().max(4096)).optional(),
  store: z.unknown().optional(),
  id: z.string().min(1).optional(),
  reopen: z.string().optional(),
});

export function checkOptions(options: SessionOptions): void {
  for (const name of ["tools", "prices", "metadata", "policyKinds"] as const) checkWidth(name, options?.[name]);
  checkWidth("mcpServers", options?.mcpServers, 2);
  checked("session options", schema, options);
  const { store, id, reopen, resume, fork, handOver, tools = {}, mcpServers = {}, policy, policyKinds } = options;
  const faults: [boolean, string][] = [
    [reopen !== undefined && !store, "`reopen` needs a `store`."],
    [reopen !== undefined && resume !== undefined, "`reopen` and `resume` exclude each other."],
    [reopen !== undefined && id !== undefined && !fork, "A reopened session keeps its id, unless it is forked."],
    [fork === true && reopen === undefined && resume === undefined, "`fork` needs `resume` or `reopen`."],
    [handOver === true && reopen === undefined, "`handOver` needs `reopen`."],
    [policyKinds !== undefined && !policy, "`policyKinds` needs a `policy`."],
    [
      Object.keys(tools).length > 0 && APP_SERVER in mcpServers,
      `With \`tools\`, no MCP server can be named "${APP_SERVER}".`,
    ],
  ];
  for (const [found, message] of faults) if (found) throw new TurnwiseError("invalid_argument", message);
}

/** The options that the adapter passes on, without those that ask for nothing. */
export function agentOptionsOf(options: AgentOptions): AgentOptions {
  const given = Object.entries(options).filter(([key, value]) => {
    if (!(key in agentOptionsSchema.shape) || value === undefined || value === false) return false;
    return key === "mcpServers" ? Object.keys(value).length > 0 : key !== "settings" || value !== "all";
  });
  return Object.fromEntries(given);
}
