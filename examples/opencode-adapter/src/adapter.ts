import type { Adapter, ConnectContext, Connection } from "@turnwise/core/adapter";
import { spawnHttp } from "@turnwise/core/kit";
import { OpenCodeDecoder } from "./decoder.ts";

function connect(context: ConnectContext, command: string): Promise<Connection> {
  // Any local user can reach the port, so the server gets a password.
  const password = crypto.randomUUID();
  return spawnHttp(context, {
    command,
    args: ["serve", "--hostname=127.0.0.1", "--port=0"],
    install: "npm install --global opencode-ai",
    env: { OPENCODE_SERVER_USERNAME: "turnwise", OPENCODE_SERVER_PASSWORD: password },
    headers: { authorization: `Basic ${btoa(`turnwise:${password}`)}` },
    portOf: (line) => Number(/listening on http:\/\/127\.0\.0\.1:(\d+)/.exec(line)?.[1]) || undefined,
    events: "/event",
  });
}

/** Drives OpenCode through `opencode serve`. */
export default function opencodeServe({ command = "opencode" }: { command?: string } = {}): Adapter {
  return {
    contract: 1,
    name: "opencode-serve",
    protocol: "opencode-serve",
    capabilities: ["approvals", "denyMessage", "interrupt", "usage"],
    connect: (context) => connect(context, command),
    createDecoder: (context) => new OpenCodeDecoder(context),
  };
}
