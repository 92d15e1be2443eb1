/** Who may talk to the server at all. */
import { createHash, timingSafeEqual } from "node:crypto";
import { TurnwiseError } from "@turnwise/core";
import type { MiddlewareHandler } from "hono";
import { quote } from "../errors.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

/** Refuses a name that the operator didn't list, which is how a page reaches loopback through DNS rebinding. */
export function checkHost(request: Request, hosts: readonly string[]): void {
  const host = hostOf(request);
  const name = host.replace(/:\d+$/, "");
  if (LOOPBACK.includes(name) || hosts.includes(name) || hosts.includes(host)) return;
  throw new TurnwiseError("forbidden", `The host ${quote(host)} is not in this server's \`hosts\`.`);
}

export function checkOrigin(request: Request, origins: readonly string[]): void {
  const origin = request.headers.get("origin");
  if (origin === null || origins.includes(origin)) return;
  // Either scheme, since a proxy in front may have ended TLS.
  if (origin.replace(/^https?:\/\//, "") === hostOf(request)) return;
  throw new TurnwiseError("forbidden", `The origin ${quote(origin)} is not in this server's \`origins\`.`);
}

export function requireToken(token: string): MiddlewareHandler {
  const expected = digest(token);
  return (context, next) => {
    const given = /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1];
    if (given === undefined)
      throw new TurnwiseError("unauthorized", "Send the token as `Authorization: Bearer TOKEN`.");
    // Digests have one length, so the time taken tells nothing of the token, not even how long it is.
    if (!timingSafeEqual(digest(given), expected)) throw new TurnwiseError("unauthorized", "The token is wrong.");
    return next();
  };
}

function hostOf(request: Request): string {
  return (request.headers.get("host") ?? new URL(request.url).host).toLowerCase();
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
