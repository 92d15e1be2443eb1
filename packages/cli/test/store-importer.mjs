import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";

/** Reads a made-up agent's files: a header with its id, and then one row for each thing that it said. */
export const diaryImporter = {
  contract: 1,
  name: "diary",
  capabilities: ["resume", "fork"],
  decompress: { ".gz": (bytes) => pipeline(bytes, createGunzip(), () => {}) },
  identify: ([first]) => (first.diary ? { id: first.diary, cwd: "/project" } : undefined),
  async read({ path, rows, report }) {
    for await (const { said } of rows(path)) {
      if (said === undefined) continue;
      report({ type: "turn.start", origin: "agent" });
      report({ type: "text", id: said, kind: "assistant", delta: said });
      report({ type: "turn.end", status: "completed" });
    }
  },
};
