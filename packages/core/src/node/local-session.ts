import type { Environment, Host } from "../contract/host.ts";
import type { OutputOf, Schema } from "../contract/schema.ts";
import type { Prompt, PromptOptions, Session, TypedTurn } from "../session/api.ts";
import type { Extension } from "../session/extension.ts";
import type { SessionHooks } from "../session/hooks.ts";
import type { Store } from "../storage/store.ts";

/** What a package that extends a session gets, beside being called by its hooks. */
export interface SessionExtension extends Extension {
  readonly host: Host;
  /** The session's whole environment. */
  readonly env: Environment;
  readonly store: Store | undefined;
}

/** A session whose agent this process drives. */
export interface LocalSession extends Session {
  /** The agent's process id on its host, if it is a process. */
  readonly pid: number | undefined;
  prompt<Given extends Schema>(
    prompt: Prompt,
    options: PromptOptions & { output: Given },
  ): Promise<TypedTurn<OutputOf<Given>>>;
  prompt(prompt: Prompt, options?: PromptOptions): Promise<TypedTurn>;
  rename(title: string): Promise<void>;
  sleep(): Promise<void>;
  /** Adds hooks that the session waits for. It is how a package such as `@turnwise/workspace` joins a session. */
  use(hooks: SessionHooks): SessionExtension;
}
