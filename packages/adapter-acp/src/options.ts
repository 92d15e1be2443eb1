import type { CallKind } from "@turnwise/core";
import type { ConnectContext, Launch } from "@turnwise/core/adapter";
import type { AcpExtension } from "./extensions/extension.ts";

/** What an agent asks for before it acts, once `prepare` has set it up for a session that has a policy. */
export interface AcpPolicySupport {
  /** The kinds that it asks for every time, whatever its settings. */
  kinds: readonly CallKind[];
  /** The only modes in which it does. The first takes the place of any other. */
  modes?: readonly [string, ...string[]];
}

/** How to start an ACP agent, and what to offer it. */
export interface AcpOptions {
  /** The agent's program. No shell reads it. */
  command: string;
  args?: readonly string[];
  /** The adapter's name, which a stored session keeps. The default is `acp`. */
  name?: string;
  /** How to get the agent, for the error when it is missing. */
  install?: string;
  /** The newest version to ask for. The default is 1. Version 2 is a draft, and an agent that lacks it gets 1. */
  protocolVersion?: 1 | 2;
  /** The id of one of the agent's login methods, to call before the session starts. */
  authMethod?: string;
  /** On `resume`, have the agent replay the earlier turns, even if it could continue without. */
  history?: boolean;
  /** The agent puts `$ <command>` at the start of its stdout field too. */
  stdoutEchoes?: boolean;
  /** Let the agent read and write files through the host, inside the session's roots. Version 1 only. */
  fs?: boolean | "read-only";
  /** Let the agent run commands through the host, starting inside the session's roots. Version 1 only. */
  terminal?: boolean;
  /** Absolute paths of folders that are roots of the session, besides its `cwd`. */
  additionalDirectories?: readonly string[];
  /** Readers for what the agent adds to the protocol. They come before the built-in ones. */
  extensions?: readonly AcpExtension[];
  /** Gives what to add to one session's launch. It may write files through the host, and throws to refuse the session. */
  prepare?(context: ConnectContext): Promise<Partial<Pick<Launch, "args" | "env">>>;
  /** Without it, the agent declares no `policyKinds`. */
  policy?: AcpPolicySupport;
  /** The session options that the protocol lacks and that hold for this agent, as it is or through `prepare`. */
  supports?: readonly ("reasoning" | "settings" | "literalPrompts")[];
  /** The agent opens no session without a login, so an open session is logged in. */
  checksLogin?: boolean;
}
