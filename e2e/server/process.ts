/** A server on PostgreSQL. Its one argument is its settings, and it sends its URL, then each agent's pid. */
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { claude } from "@turnwise/adapter-claude";
import type { Adapter } from "@turnwise/core";
import { createServer } from "@turnwise/server";
import { toNodeHandler } from "@turnwise/server/node";
import { openPostgresStore } from "@turnwise/store-postgres";

export interface Settings {
  token: string;
  database: string;
  command: string;
  cwd: string;
  env: Record<string, string>;
}

const { token, database, command, cwd, env }: Settings = JSON.parse(process.argv[2] ?? "");
const http = createHttpServer();
await once(http.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;

const store = await openPostgresStore({ url: database, owner: url });
const real = claude({ command });
const adapter: Adapter = {
  ...real,
  async connect(context) {
    const connection = await real.connect(context);
    process.send?.(connection.pid as number);
    return connection;
  },
};
const agents = { claude: { adapter, options: { env, replaceEnv: true } } };
const server = createServer({ token, store, agents, directories: [cwd] });
http.on("request", toNodeHandler(server));

async function shutDown(): Promise<void> {
  await server.close();
  await store.close();
  process.exit();
}
process.once("SIGTERM", shutDown).once("disconnect", shutDown);
process.send?.(url);
