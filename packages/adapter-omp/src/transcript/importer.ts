import { fieldsOf, type Importer, type Row, type TranscriptIdentity } from "@turnwise/core/adapter";
import { CAPABILITIES } from "../capabilities.ts";
import type { Dialect } from "../wire.ts";
import { SessionReader } from "./reader.ts";

/** Reads the sessions under `~/.omp/agent/sessions`, with their subagents. */
export const ompImporter: Importer = /* @__PURE__ */ importer("omp");

/** Reads the sessions under `~/.pi/agent/sessions`. */
export const piImporter: Importer = /* @__PURE__ */ importer("pi");

function importer(dialect: Dialect): Importer {
  return {
    contract: 1,
    name: dialect,
    capabilities: CAPABILITIES[dialect],
    identify: (rows, path) => (dialectOf(rows) === dialect ? identityOf(rows, path) : undefined),
    read: (context) => new SessionReader(dialect, context).read(),
  };
}

/** The two agents' headers are alike, so OMP is known by what it has added to the format. */
function dialectOf(rows: Row[]): Dialect {
  const isOmp = ({ type, model, message }: Row): boolean =>
    type === "title" ||
    type === "session_init" ||
    (type === "model_change" && typeof model === "string") ||
    fieldsOf(message).attribution !== undefined;
  return rows.some(isOmp) ? "omp" : "pi";
}

/** OMP keeps the files of subagents and advisors in a folder that is named as their session's file is. */
const SESSION_FOLDER = /[\\/]\d{4}-\d\d-\d\dT[\d-]+Z_[\w-]+[\\/][^\\/]+$/;

function identityOf(rows: Row[], path: string): TranscriptIdentity | undefined {
  const { id, cwd } = rows.slice(0, 2).find(({ type }) => type === "session") ?? {};
  if (typeof id !== "string" || typeof cwd !== "string") return undefined;
  const child = rows.some(({ type }) => type === "session_init") || SESSION_FOLDER.test(path);
  return child ? { id, cwd, child } : { id, cwd };
}
