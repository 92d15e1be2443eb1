/** The inspector's server in a process of its own, so that a test can kill it. Its one argument is its settings. */
import { claude } from "@turnwise/adapter-claude";
import { type Host, localHost } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import * as workspace from "@turnwise/workspace";
import { type InspectorOptions, serveInspector } from "../../packages/cli/src/web/serve.ts";

export interface ServerSettings extends Pick<InspectorOptions, "port" | "token" | "assets" | "demo" | "recording"> {
  /** Turns have diffs and undo. */
  tracked?: boolean;
  database: string;
  command: string;
  cwd: string;
  env: Record<string, string>;
}

const { tracked, database, command, cwd, env, ...options }: ServerSettings = JSON.parse(process.argv[2] ?? "");
/** Tells the test which agents run, since a server that is killed leaves them to finish their model call. */
const host: Host = {
  ...localHost,
  async spawn(spec) {
    const agent = await localHost.spawn(spec);
    const tell = (runs: boolean): unknown => process.connected && process.send?.({ pid: agent.pid, runs });
    tell(true);
    void agent.exited.then(() => tell(false));
    return agent;
  },
};
const store = await openSqliteStore({ path: database });
const inspector = await serveInspector({
  ...options,
  store,
  agents: { claude: { adapter: claude({ command }), label: "Claude Code", options: { env, host, replaceEnv: true } } },
  cwds: [cwd],
  workspace: tracked ? workspace : undefined,
  open: false,
  adapterFor: () => claude(),
  print: () => {},
});

async function shutDown(): Promise<void> {
  await inspector.close();
  await store.close();
  process.exit();
}
process.once("SIGTERM", shutDown).once("disconnect", shutDown);
process.send?.(inspector.url);
