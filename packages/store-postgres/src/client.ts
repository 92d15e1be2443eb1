/** One connection, whose every answer has a time limit. */
import { Socket } from "node:net";
import pg from "pg";

/** Connection faults, a shutdown or start-up, too many connections, a deadlock, and a primary that has become a standby. */
const PASSING_STATES = /^(08|57P0[1235]|53300|40001|40P01|25006)/;
const READ_ONLY = "25006";
/** The server is shutting down, has crashed or is starting. */
const RESTART_STATES = /^57P0[123]/;

export type Query = <Row extends unknown[]>(text: string, values?: unknown[]) => Promise<Row[]>;

/** A query's failure, as opposed to one of the code between queries. */
export class Fault extends Error {
  /** An error with no SQLSTATE comes from the socket. */
  get passing(): boolean {
    return !(this.cause instanceof pg.DatabaseError) || PASSING_STATES.test(this.cause.code ?? "");
  }

  /** The other connections that were open at this time are likely to fail in the same way. */
  get affectsAll(): boolean {
    return !(this.cause instanceof pg.DatabaseError) || this.cause.code === READ_ONLY;
  }
}

export function fault(cause: NodeJS.ErrnoException): never {
  throw new Fault(cause.message || cause.code, { cause });
}

/** Whether a notice or an error from the server says that it is out of reach for everyone. */
export function announcesRestart({ code = "" }: { code?: string }): boolean {
  return RESTART_STATES.test(code);
}

/** A socket that closes once its last words are sent. `pg` would wait for the server's side, which a silent one never closes. */
export function createSocket(): Socket {
  const socket = new Socket();
  return socket.once("finish", () => socket.destroy());
}

/** With an `answerMs` of 0, a query may take any time. */
export function queryOf(client: pg.ClientBase, answerMs: number): Query {
  return async <Row extends unknown[]>(text: string, values?: unknown[]) => {
    const config = { text, values, rowMode: "array" as const, query_timeout: answerMs };
    return (await client.query<Row>(config).catch(fault)).rows;
  };
}

/**
 * To libpq, `sslmode=require` asks for encryption, and checks the certificate only against a root that was given. By
 * default `pg` checks it against the public roots, which refuses most managed databases.
 */
export function withLibpqSsl(url: string, env: NodeJS.ProcessEnv = process.env): string {
  const start = url.indexOf("?");
  const given = new URLSearchParams(start < 0 ? "" : url.slice(start));
  const mode = given.get("sslmode") ?? (given.has("ssl") ? undefined : env.PGSSLMODE);
  if (mode !== "require" || given.has("uselibpqcompat")) return url;
  const added = new URLSearchParams({ sslmode: mode, uselibpqcompat: "true" });
  if (env.PGSSLROOTCERT && !given.has("sslrootcert")) added.set("sslrootcert", env.PGSSLROOTCERT);
  return `${url}${start < 0 ? "?" : "&"}${added}`;
}
