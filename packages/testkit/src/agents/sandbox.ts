import { mkdir, mkdtemp, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";

/** What Windows programs can't start without. Nothing else of this process's environment is passed on. */
const WINDOWS_VARIABLES = ["SystemRoot", "SystemDrive", "ComSpec", "PATHEXT", "ProgramFiles"];

/** A place to run an agent where it finds none of the user's keys, settings or history. It is not a security boundary. */
export interface Sandbox extends AsyncDisposable {
  /** An empty project. */
  readonly cwd: string;
  /** An empty home. */
  readonly home: string;
  /** The whole environment, for `replaceEnv`. */
  readonly env: Record<string, string>;
  /** Writes a file in the project, or in the home if `path` starts with `~/`, and gives its absolute path. */
  write(path: string, text: string): Promise<string>;
  remove(): Promise<void>;
}

/** Makes a {@link Sandbox}. Its PATH holds the system's tools and `runtimes`, whose `node` defaults to the running one. */
export async function createSandbox({ runtimes = {} }: { runtimes?: Record<string, string> } = {}): Promise<Sandbox> {
  // Agents report real paths, and on macOS the temporary folder is behind a link.
  const root = await realpath(await mkdtemp(join(tmpdir(), "turnwise-")));
  const cwd = join(root, "project");
  const home = join(root, "home");
  const tmp = join(root, "tmp");
  const bin = join(root, "bin");
  await Promise.all([cwd, home, tmp, bin].map((folder) => mkdir(folder)));

  const programs = Object.entries({ node: process.execPath, ...runtimes });
  const env: Record<string, string> = { HOME: home, TMPDIR: tmp, LANG: "C.UTF-8" };
  if (process.platform === "win32") {
    for (const name of WINDOWS_VARIABLES) env[name] = process.env[name] ?? "";
    const folders = [...programs.map(([, path]) => dirname(path)), join(env.SystemRoot ?? "", "System32")];
    Object.assign(env, { USERPROFILE: home, APPDATA: home, LOCALAPPDATA: home, TEMP: tmp, TMP: tmp });
    env.PATH = folders.join(delimiter);
  } else {
    // Links, because Node's own folder also holds whatever the user has installed globally, agents included.
    await Promise.all(programs.map(([name, path]) => symlink(path, join(bin, name))));
    Object.assign(env, { PATH: [bin, "/usr/bin", "/bin"].join(delimiter), SHELL: "/bin/bash" });
  }

  const remove = (): Promise<void> => rm(root, { recursive: true, force: true, maxRetries: 5 });
  return {
    cwd,
    home,
    env,
    async write(path, text) {
      const file = path.startsWith("~/") ? join(home, path.slice(2)) : resolve(cwd, path);
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, text);
      return file;
    },
    remove,
    [Symbol.asyncDispose]: remove,
  };
}
