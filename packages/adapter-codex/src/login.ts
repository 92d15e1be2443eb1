import type { SessionInfo } from "@turnwise/core";
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import { type CodexOptions, overrideOf } from "./options.ts";
import type { Params } from "./rpc.ts";

const LOGIN_HINT = "Run `codex login`, or set CODEX_API_KEY or OPENAI_API_KEY.";

/** Whether the session's provider takes OpenAI's login. `account/read` knows nothing of the app's overrides. */
export function usesOpenAiLogin({ requiresOpenaiAuth }: Params, own: CodexOptions): boolean {
  const provider = stringOf(overrideOf(own, "model_provider"));
  if (provider === undefined) return requiresOpenaiAuth === true;
  return provider === "openai" || overrideOf(own, "model_providers", provider, "requires_openai_auth") === true;
}

/** What the result of `account/read` means for the session. */
export function authOf(result: Params, own: CodexOptions): NonNullable<SessionInfo["auth"]> {
  if (!usesOpenAiLogin(result, own)) return { loggedIn: true, method: "provider" };
  if (!result.account) return { loggedIn: false, hint: LOGIN_HINT };
  return { loggedIn: true, method: stringOf(fieldsOf(result.account).type) };
}
