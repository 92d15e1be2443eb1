import * as z from "zod";
import type { Environment, Host } from "../contract/host.ts";
import { describeIssues } from "../contract/wire.ts";
import { TurnwiseError } from "../model/errors.ts";
import { type AgentOptions, agentOptionsSchema } from "../model/options.ts";
import type { Answer, Request, RequestOption } from "../model/request.ts";
import type { Capability } from "../model/session.ts";
import type { Listener } from "../state/state.ts";
import type { Store } from "../storage/store.ts";

/** A handler's word on a request: the kind of option to pick, a whole answer, or nothing to leave it pending. */
export type Decision = Exclude<RequestOption["kind"], "answer"> | Answer | undefined;

/** The options of `openSession`, which are the same for every agent. One that the agent lacks is refused. */
export interface SessionOptions extends AgentOptions {
  /** Where the agent works. The default is this process's working directory. */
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
  onApproval?: (request: Request) => Decision | Promise<Decision>;
  /** Answers each question, in the same way. */
  onQuestion?: (request: Request) => Decision | Promise<Decision>;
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
  /** Keeps the session. Subscribers then see an event only once it is committed. */
  store?: Store;
  /** The id of a new session. The default is a random UUID. */
  id?: string;
  /** The id of a session in `store` to continue, or with `fork`, to continue in a copy. */
  reopen?: string;
}

const callback = z.custom((value) => typeof value === "function", "expected a function").optional();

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
  handshakeTimeoutMs: z
    .number()
    .positive()
    .max(2 ** 31 - 1)
    .optional(),
  store: z.unknown().optional(),
  id: z.string().min(1).optional(),
  reopen: z.string().optional(),
});

/** Checks what the app passed, and throws `invalid_argument` naming what is wrong. */
export function checked<Value>(what: string, schema: z.ZodType<Value>, value: unknown): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new TurnwiseError("invalid_argument", `Invalid ${what}: ${describeIssues(result.error)}`);
}

export function checkOptions(options: SessionOptions): void {
  checked("session options", schema, options);
  const { store, id, reopen, resume, fork } = options;
  const faults: [boolean, string][] = [
    [reopen !== undefined && !store, "`reopen` needs a `store`."],
    [reopen !== undefined && resume !== undefined, "`reopen` and `resume` exclude each other."],
    [reopen !== undefined && id !== undefined && !fork, "A reopened session keeps its id, unless it is forked."],
    [fork === true && reopen === undefined && resume === undefined, "`fork` needs `resume` or `reopen`."],
  ];
  for (const [found, message] of faults) if (found) throw new TurnwiseError("invalid_argument", message);
}

/** The options that the adapter passes on, without those that ask for nothing. */
export function agentOptionsOf(options: SessionOptions): AgentOptions {
  const given = Object.entries(options).filter(([key, value]) => {
    const empty = value === undefined || value === false || (key === "mcpServers" && Object.keys(value).length === 0);
    return key in agentOptionsSchema.shape && !empty;
  });
  return Object.fromEntries(given);
}

export function need(agent: string, capabilities: readonly Capability[], capability: string): void {
  if (capabilities.includes(capability as Capability)) return;
  throw new TurnwiseError("unsupported", `The ${agent} agent does not support "${capability}".`);
}
