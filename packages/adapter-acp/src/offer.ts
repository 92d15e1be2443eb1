import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { readInitialized } from "./wire.ts";

/** What an agent says of itself in the handshake, the same for both versions. */
export interface Offer {
  agentVersion: string | undefined;
  authMethods: { id: string; text: string }[];
  load: boolean;
  resume: boolean;
  fork: boolean;
  list: boolean;
  close: boolean;
  delete: boolean;
  embeddedContext: boolean;
  images: boolean;
  steer: boolean;
  systemPrompt: boolean;
  additionalDirectories: boolean;
  mcp: Record<"stdio" | "http" | "sse", boolean>;
}

export function offerOf(result: Partial<ReturnType<typeof readInitialized>>): Offer {
  const v2 = result.protocolVersion === 2;
  const all = fieldsOf(v2 ? result.capabilities : result.agentCapabilities);
  const session = fieldsOf(v2 ? all.session : all.sessionCapabilities);
  const mcp = fieldsOf(v2 ? session.mcp : all.mcpCapabilities);
  const prompt = fieldsOf(v2 ? session.prompt : all.promptCapabilities);
  return {
    agentVersion: stringOf(fieldsOf(result.info ?? result.agentInfo).version),
    authMethods: listOf(result.authMethods).map((each) => {
      const { id, methodId, name, description } = fieldsOf(each);
      return { id: stringOf(methodId ?? id) ?? "", text: stringOf(description) ?? stringOf(name) ?? "" };
    }),
    load: !v2 && Boolean(all.loadSession),
    resume: v2 || Boolean(session.resume),
    fork: Boolean(session.fork),
    list: v2 || Boolean(session.list),
    close: v2 || Boolean(session.close),
    delete: Boolean(session.delete),
    embeddedContext: Boolean(prompt.embeddedContext),
    images: Boolean(prompt.image),
    steer: fieldsOf(fieldsOf(result._meta).steering).supported === true,
    systemPrompt: Boolean(session.systemPrompt),
    additionalDirectories: Boolean(session.additionalDirectories),
    mcp: { stdio: Boolean(mcp.stdio ?? !v2), http: Boolean(mcp.http), sse: Boolean(mcp.sse) },
  };
}
