/** Who may talk to the server at all. */
import { createHash, timingSafeEqual } from "node:crypto";
import { TurnwiseError } from "@turnwise/core";
import type { User } from "../access.ts";
import { quote } from "../errors.ts";
import type { Settings } from "../options.ts";

const MAX_USER_ID_LENGTH = 256;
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

/** Gives the way to tell who is asking: a user, or `undefined` for the holder of the token. Anyone else is refused. */
export function identifier({ token = "", authenticate }: Settings): (request: Request) => Promise<User | undefined> {
  if (authenticate) return async (request) => checkUser(await authenticate(request));
  const expected = digest(token);
  return async (request) => {
    const given = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    if (given === undefined)
      throw new TurnwiseError("unauthorized", "Send the token as `Authorization: Bearer TOKEN`.");
    // Digests have one length, so the time taken tells nothing of the token, not even how long it is.
    if (!timingSafeEqual(digest(given), expected)) throw new TurnwiseError("unauthorized", "The token is wrong.");
    return undefined;
  };
}

/** A user with no id would match the sessions that have no user. */
function checkUser(user: User | undefined | null): User {
  if (!user) throw new TurnwiseError("unauthorized", "You are not signed in.");
  if (typeof user.id === "string" && user.id !== "" && user.id.length <= MAX_USER_ID_LENGTH) return user;
  throw new Error(`\`authenticate\` must give an \`id\` that is a string of 1 to ${MAX_USER_ID_LENGTH} characters.`);
}

function hostOf(request: Request): string {
  return (request.headers.get("host") ?? new URL(request.url).host).toLowerCase();
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
