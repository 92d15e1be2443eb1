/** Each keeper loads this module. It holds what must work while the board is not running. */
import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import type { KeeperSetup } from "@turnwise/keeper";
import { rules } from "@turnwise/policy";
import { openSqliteStore } from "@turnwise/store-sqlite";

export const policy = rules({
  allow: [{ read: "**" }, { write: "**" }, { command: "npm test" }, { command: "git diff" }, { tool: "update_task" }],
  deny: [{ read: "**/.env" }, { write: "**/.env" }],
  otherwise: "deny",
});

const setup: KeeperSetup = async ({ data }) => ({
  store: await openSqliteStore({ path: `${data}/sessions.db` }),
  agents: {
    claude: { adapter: claude(), options: { policy } },
    codex: { adapter: codex(), options: { policy } },
  },
});

export default setup;
