/** The two ways to a keeper's socket: the link, and HTTP. */
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import type { Duplex } from "node:stream";
import { TurnwiseError } from "@turnwise/core";
import { removeFiles } from "../folder.ts";
import { Link } from "../link.ts";
import { type AppCalls, hasCode, type KeeperCalls, type KeeperInfo, messageOf } from "../protocol.ts";

const ANSWER_MS = 20_000;

export type KeeperLink = Link<AppCalls, KeeperCalls>;

/** A keeper that has answered. */
export interface Found {
  base: string;
  link: KeeperLink;
  info: KeeperInfo;
}

/** Gives nothing if the keeper is gone, and then removes what it left. */
export async function connect(base: string): Promise<Found | undefined> {
  const socketPath = `${base}.sock`;
  const signal = AbortSignal.timeout(ANSWER_MS);
  const headers = { Connection: "Upgrade", Upgrade: "turnwise-keeper" };
  const upgrade = request({ socketPath, headers, agent: false }).end();
  let link: KeeperLink | undefined;
  try {
    const [, socket] = await once(upgrade, "upgrade", { signal });
    link = new Link(socket as Duplex);
    return { base, link, info: await link.call("info", undefined, signal) };
  } catch (cause) {
    link?.close();
    upgrade.on("error", () => {}).destroy();
    if (hasCode(cause, "ECONNREFUSED")) removeFiles(base);
    if (hasCode(cause, "ECONNREFUSED", "ENOENT", "ECONNRESET", "EPIPE", "unreachable")) return undefined;
    throw signal.aborted
      ? new TurnwiseError("timeout", `The keeper at ${socketPath} did not answer within ${ANSWER_MS / 1000} s.`)
      : new TurnwiseError("unreachable", `Can't reach a keeper: ${messageOf(cause)}`, { cause });
  }
}

/** Resolves when the keeper has exited, which it may do before it has answered. */
export async function stopKeeper({ link }: Found): Promise<void> {
  await link.call("stop").catch(() => {});
  await link.closed;
}

/** As much of `fetch` as the client uses. Node's own takes a Unix socket only with another package. */
export function fetchOver(base: string): typeof fetch {
  return async (url, { method, headers, body, signal } = {}) => {
    const options = { method, headers: headers as Record<string, string>, signal: signal ?? undefined };
    const outgoing = request(url as string, { ...options, socketPath: `${base}.sock`, agent: false });
    // A failure after the answer has begun reaches the reader of its body.
    outgoing.on("error", () => {}).end(body);
    const [incoming] = (await once(outgoing, "response")) as [IncomingMessage];
    return new Response(incoming as unknown as ReadableStream, {
      status: incoming.statusCode,
      headers: { "Content-Type": incoming.headers["content-type"] ?? "" },
    });
  };
}
