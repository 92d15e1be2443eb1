import type { ConnectContext } from "@turnwise/core/adapter";
import { LOGIN_ID } from "./local-messages.ts";

/** Keeps the key in Codex's memory, and out of its home. */
export const API_KEY_ARGUMENTS = ["-c", 'cli_auth_credentials_store="ephemeral"'];

/**
 * The line that logs Codex in with the environment's key, which `app-server` doesn't read by itself. There is none where
 * Codex has a login of its own, which a key must not replace.
 */
export async function apiKeyLogin(command: string, context: ConnectContext): Promise<string | undefined> {
  const { host, cwd, env, signal } = context;
  const apiKey = (env.CODEX_API_KEY || env.OPENAI_API_KEY)?.trim();
  if (!apiKey) return undefined;
  // A program that is missing gets its error, with how to install it, when the server is started.
  const status = await host.spawn({ command, args: ["login", "status"], cwd, env }).catch(() => undefined);
  if (!status) return undefined;
  const end = (): void => void status.close(0);
  signal?.addEventListener("abort", end);
  try {
    if ((await status.exited).code === 0) return undefined;
  } finally {
    signal?.removeEventListener("abort", end);
    await status.close(0);
  }
  return JSON.stringify({ id: LOGIN_ID, method: "account/login/start", params: { type: "apiKey", apiKey } });
}
