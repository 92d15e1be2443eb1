import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Environment, ForwardedPort } from "@turnwise/core/adapter";
import { startCommand } from "./link.ts";

/** Listens on a free port of 127.0.0.1, and joins each connection to the stdio of one run of `tunnel`. */
export async function forwardThrough(tunnel: string[], env: Environment): Promise<ForwardedPort> {
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const child = startCommand(tunnel, env);
    sockets.add(socket);
    child.stderr.resume();
    child.on("error", () => socket.destroy());
    child.once("close", () => socket.destroySoon());
    socket.on("error", () => {});
    socket.once("close", () => {
      sockets.delete(socket);
      child.stdin.destroy();
      child.stdout.destroy();
      child.kill();
    });
    socket.pipe(child.stdin);
    child.stdout.pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    hostname: "127.0.0.1",
    port: (server.address() as AddressInfo).port,
    close() {
      for (const socket of sockets) socket.destroy();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}
