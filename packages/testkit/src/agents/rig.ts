import type { Adapter, AgentOptions } from "@turnwise/core";
import { type Host, type LocalSession, openSession, type SessionOptions } from "@turnwise/core/node";
import { type ScriptedModel, startScriptedModel } from "../model/server.ts";
import { type AgentsFolder, resolveAgent } from "./pinned.ts";
import { createSandbox, type Sandbox } from "./sandbox.ts";
import type { AgentSetup, AgentTools } from "./setup.ts";

/** Options of {@link startRig}. */
export interface RigOptions extends AgentsFolder {
  /** Has the agent ask before it changes anything, and leaves its requests to you. Without it, all are allowed. */
  approvals?: boolean;
  /** Makes the host that the agent runs on, which must share this machine's files and loopback. The rig closes it. */
  host?(place: { sandbox: Sandbox; modelUrl: string }): Promise<Host & { close?(): Promise<void> }>;
}

/** A real agent, a sandbox for it, and the scripted model that it talks to. */
export interface Rig<Tools extends AgentTools = AgentTools> extends AsyncDisposable {
  readonly model: ScriptedModel;
  readonly sandbox: Sandbox;
  readonly adapter: Adapter;
  readonly tools: Tools;
  /** What `openSession` needs to start the agent in the sandbox. */
  readonly options: AgentOptions & { cwd: string; env: Record<string, string>; replaceEnv: true; host?: Host };
  /** Opens a session with these options over the rig's. `env` is merged. */
  open(options?: SessionOptions): Promise<LocalSession>;
  /** Closes the sessions and the model, and removes the sandbox. */
  close(): Promise<void>;
}

/** Gets an agent ready to run with no key, no network and none of the user's settings. */
export async function startRig<Tools extends AgentTools>(
  setup: AgentSetup<Tools>,
  { approvals = false, dir, host: openHost }: RigOptions = {},
): Promise<Rig<Tools>> {
  const agent = setup.pinned && resolveAgent(setup.pinned, { dir });
  const sandbox = await createSandbox({ runtimes: agent?.runtimes });
  const model = await startScriptedModel({ side: setup.side });
  const sessions: Promise<LocalSession>[] = [];
  let host: (Host & { close?(): Promise<void> }) | undefined;

  async function close(): Promise<void> {
    await Promise.allSettled(sessions.map(async (session) => (await session).close()));
    await host?.close?.();
    await model.close();
    await sandbox.remove();
  }

  try {
    const command = agent?.command ?? setup.name;
    const { adapter, env, options: own } = await setup.prepare({ command, modelUrl: model.url, sandbox, approvals });
    host = await openHost?.({ sandbox, modelUrl: model.url });
    const options = {
      ...own,
      ...(host && { host }),
      cwd: sandbox.cwd,
      env: { ...sandbox.env, ...env },
      replaceEnv: true as const,
    };
    return {
      model,
      sandbox,
      adapter,
      tools: setup.tools,
      options,
      open(extra = {}) {
        const session = openSession(adapter, {
          ...options,
          ...(!approvals && { onApproval: () => "allow" as const }),
          ...extra,
          env: { ...options.env, ...extra.env },
        });
        sessions.push(session);
        return session;
      },
      close,
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
