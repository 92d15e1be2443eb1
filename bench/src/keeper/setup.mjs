// What the benchmark's keepers load: the built packages, the SQLite store and a real adapter, as an app's would.
import { claude } from "@turnwise/adapter-claude";
import { openSqliteStore } from "@turnwise/store-sqlite";

/** An agent that only opens, so that no figure is an agent's. */
const still = {
  ...claude(),
  connect: async ({ receive }) => ({ write: () => receive({ ch: "out", line: "ready" }), async close() {} }),
  createDecoder: ({ report, write }) => ({
    encode: ({ type }) => write(type),
    decode({ ch }) {
      if (ch !== "out") return;
      report({ type: "info", resumeToken: "token" });
      report({ type: "ready" });
    },
  }),
};

export default async ({ data }) => ({
  store: await openSqliteStore({ path: data }),
  agents: { claude: { adapter: still } },
});
