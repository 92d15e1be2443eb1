import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { chown, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const DEBIAN = "/usr/lib/postgresql";
const MISSING = "PostgreSQL is not installed: `initdb` is neither on the PATH nor under /usr/lib/postgresql.";
const run = promisify(execFile);

/** A throw-away PostgreSQL cluster on loopback. */
export interface Postgres {
  /** Of its database `postgres`. */
  readonly url: string;
  /** Gives the URL of a new, empty database. */
  createDatabase(): Promise<string>;
  /** Stops the server with no checkpoint, as a crash would, runs `meanwhile`, and starts it on the same port. */
  restart(meanwhile?: () => Promise<unknown>): Promise<void>;
  /** Stops the server and removes its files. */
  stop(): Promise<void>;
}

function findPrograms(): string | undefined {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [
    ...versions.map((version) => join(DEBIAN, version, "bin")),
    ...(process.env.PATH ?? "").split(delimiter),
  ];
  return folders.find((folder) => existsSync(join(folder, process.platform === "win32" ? "initdb.exe" : "initdb")));
}

/** Whether to skip the tests that need PostgreSQL, and if so it prints why. With `CI` set they run, and fail. */
export function postgresMissing(): boolean {
  if (findPrograms() !== undefined || process.env.CI) return false;
  console.warn(`${MISSING} The tests that need it are skipped.`);
  return true;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** PostgreSQL refuses to run as root. */
function serverUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

/** Starts a cluster from the installed programs. Only with `fsync` does it wait for the disk, as a benchmark needs. */
export async function startPostgres({ fsync = false }: { fsync?: boolean } = {}): Promise<Postgres> {
  const programs = findPrograms();
  if (programs === undefined) throw new Error(MISSING);
  const folder = await mkdtemp(join(tmpdir(), "turnwise-pg-"));
  const [data, passwordFile, password] = [join(folder, "data"), join(folder, "password"), randomUUID()];
  const user = serverUser();
  if (user) await chown(folder, user.uid, user.gid);
  await writeFile(passwordFile, password);
  const options = {
    ...user,
    cwd: folder,
    env: { PATH: process.env.PATH, SYSTEMROOT: process.env.SYSTEMROOT, LC_ALL: "C" },
  };
  const port = await freePort();
  const urlOf = (database: string): string => `postgres://turnwise:${password}@127.0.0.1:${port}/${database}`;
  let server: ChildProcess | undefined;
  const kill = (): void => void server?.kill("SIGQUIT");

  const start = async (): Promise<void> => {
    const settings = [`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", `fsync=${fsync}`];
    const args = ["-D", data, ...settings.flatMap((setting) => ["-c", setting])];
    const child = spawn(join(programs, "postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    server = child;
    let log = "";
    child.stderr.on("data", (chunk) => {
      log = `${log}${chunk}`.slice(-4000);
    });
    const status = (): Promise<string> => readFile(join(data, "postmaster.pid"), "utf8").catch(() => "");
    while (!new RegExp(`^${child.pid}\\s[^]*^ready`, "m").test(await status())) {
      if (child.exitCode !== null || child.signalCode !== null) throw new Error(`PostgreSQL did not start:\n${log}`);
      await sleep(20);
    }
  };
  const halt = async (): Promise<void> => {
    if (!server || server.exitCode !== null || server.signalCode !== null) return;
    kill();
    await once(server, "exit");
  };
  const stop = async (): Promise<void> => {
    await halt();
    process.off("exit", kill);
    await rm(folder, { recursive: true, force: true });
  };

  process.on("exit", kill);
  try {
    const login = ["-U", "turnwise", "-A", "md5", `--pwfile=${passwordFile}`];
    await run(join(programs, "initdb"), ["-D", data, ...login, "-E", "UTF8", "--no-locale", "--no-sync"], options);
    await start();
  } catch (error) {
    await stop();
    throw error;
  }
  let databases = 0;
  return {
    url: urlOf("postgres"),
    async createDatabase() {
      const name = `test_${++databases}`;
      await run(join(programs, "createdb"), [`--maintenance-db=${urlOf("postgres")}`, name], options);
      return urlOf(name);
    },
    async restart(meanwhile) {
      await halt();
      await meanwhile?.();
      await start();
    },
    stop,
  };
}
