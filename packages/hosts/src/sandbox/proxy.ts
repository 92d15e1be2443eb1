/** The only way out of a sandbox whose network is limited: an HTTP proxy in this process, on a Unix socket. */
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { connect, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { TurnwiseError } from "@turnwise/core";

/** A host name as a URL spells it, and a port. In a rule, the name may begin with `*.`, and no port means any. */
export interface Address {
  hostname: string;
  port?: number;
}

function addressOf(text: string): Address | undefined {
  const [, name, port] = /^([^\s/@:?#\\[\]]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(text) ?? [];
  if (name === undefined || !URL.canParse(`http://${text}`)) return undefined;
  const hostname = new URL(`http://${name}`).hostname.replace(/\.$/, "");
  return { hostname, port: port === undefined ? undefined : Number(port) };
}

export function ruleOf(text: string): Address {
  const rule = addressOf(text);
  if (rule && !rule.hostname.replace(/^\*\./, "").includes("*")) return rule;
  const examples = '"example.com", "*.example.com" or "example.com:443"';
  throw new TurnwiseError("invalid_argument", `${JSON.stringify(text)} is not a network host such as ${examples}.`);
}

function allows(rule: Address, { hostname, port }: Address): boolean {
  const named = rule.hostname.startsWith("*.") ? hostname.endsWith(rule.hostname.slice(1)) : hostname === rule.hostname;
  return named && (rule.port ?? port) === port;
}

/** Gives the way to close it. It does not keep this process alive. */
export async function startProxy(path: string, rules: Address[]): Promise<() => void> {
  const refusal = (target: string): string => `The sandbox does not allow connections to ${target}.\n`;

  function allowed(target: string): { host: string; port: number } | undefined {
    const address = addressOf(target);
    if (address?.port === undefined || !rules.some((rule) => allows(rule, address))) return undefined;
    return { host: address.hostname.replace(/^\[|\]$/g, ""), port: address.port };
  }

  function pass(incoming: IncomingMessage, response: ServerResponse): void {
    const url = URL.canParse(incoming.url ?? "") ? new URL(incoming.url ?? "") : undefined;
    if (url?.protocol !== "http:") return void response.writeHead(400).end("This is a proxy.\n");
    const target = allowed(`${url.hostname}:${url.port || 80}`);
    if (!target) return void response.writeHead(403).end(refusal(url.host));
    const { "proxy-connection": _connection, "proxy-authorization": _login, ...rest } = incoming.headers;
    const headers = { ...rest, host: url.host };
    const outgoing = request({
      ...target,
      method: incoming.method,
      path: url.pathname + url.search,
      headers,
      agent: false,
    });
    outgoing.on("response", (reply) => {
      // Node reads statuses that it refuses to send.
      const status = (reply.statusCode ?? 0) >= 100 ? reply.statusCode : undefined;
      response.writeHead(status ?? 502, reply.rawHeaders).flushHeaders();
      pipeline(reply, response, () => {});
    });
    outgoing.on("error", ({ message }) =>
      response.headersSent ? response.destroy() : response.writeHead(502).end(message),
    );
    response.once("close", () => outgoing.destroy());
    incoming.pipe(outgoing);
  }

  function tunnel({ url = "" }: IncomingMessage, client: Duplex, head: Buffer): void {
    client.on("error", () => {});
    const refuse = (status: string, text: string): void =>
      void client.resume().end(`HTTP/1.1 ${status}\r\n\r\n${text}`);
    const target = allowed(url);
    if (!target) return void refuse("403 Forbidden", refusal(url));
    const upstream = connect({ ...target, allowHalfOpen: true, noDelay: true });
    const unreachable = ({ message }: Error): void => refuse("502 Bad Gateway", message);
    client.once("close", () => upstream.destroySoon());
    upstream.on("error", unreachable).once("connect", () => {
      upstream.off("error", unreachable);
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      upstream.write(head);
      pipeline(client, upstream, () => {});
      pipeline(upstream, client, () => {});
    });
  }

  const sockets = new Set<Socket>();
  const server = createServer({ requestTimeout: 0 }, pass).on("connect", tunnel);
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  await once(server.listen(path).unref(), "listening");
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}
