import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

const SSHD = "/usr/sbin/sshd";

/** A throw-away OpenSSH server on loopback, which lets this user in with a new key and an empty home. */
export interface Sshd {
  /** These two are options of `sshHost`. They keep `ssh` from the user's own configuration and keys. */
  readonly destination: string;
  readonly args: string[];
  /** The home and the first folder of what runs through it. */
  readonly home: string;
  /** Stops taking connections, ends those that are open, and removes the files. */
  stop(): Promise<void>;
}

/** Whether to skip the tests that need sshd, and if so it prints why. With `CI` set they run, and fail. */
export function sshdMissing(): boolean {
  if (existsSync(SSHD) || process.env.CI) return false;
  console.warn(`There is no ${SSHD}. The tests that need it are skipped.`);
  return true;
}

/** Starts an {@link Sshd}. This process listens, and gives each connection to an `sshd -i`, so none can outlive it. */
export async function startSshd(): Promise<Sshd> {
  const root = await realpath(await mkdtemp(join(tmpdir(), "turnwise-sshd-")));
  const file = (name: string): string => join(root, name);
  const home = file("home");
  await mkdir(home);
  // Started as root, Debian's sshd needs this folder, which only its service makes.
  if (process.getuid?.() === 0 && process.platform === "linux") await mkdir("/run/sshd", { recursive: true });
  for (const key of ["host", "user"]) {
    await promisify(execFile)("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", key, "-f", file(key)]);
  }
  await writeFile(file("known_hosts"), `turnwise ${await readFile(file("host.pub"), "utf8")}`);
  await writeFile(
    file("sshd_config"),
    `HostKey "${file("host")}"
AuthorizedKeysFile "${file("user.pub")}"
StrictModes no
PermitUserRC no
KexAlgorithms curve25519-sha256
SetEnv "HOME=${home}"
ForceCommand cd && eval "$SSH_ORIGINAL_COMMAND"
`,
  );
  await writeFile(
    file("ssh_config"),
    `IdentityFile "${file("user")}"
IdentitiesOnly yes
IdentityAgent none
HostKeyAlias turnwise
UserKnownHostsFile "${file("known_hosts")}"
`,
  );

  const open = new Set<() => void>();
  const server = createServer({ pauseOnConnect: true, noDelay: true }, (socket: Socket) => {
    const child = spawn(SSHD, ["-i", "-e", "-q", "-f", file("sshd_config")], {
      env: {},
      stdio: [socket, socket, "ignore"],
    });
    const end = (): void => void socket.end(() => socket.destroy());
    open.add(end);
    socket.on("error", () => {});
    child.on("error", end).once("close", () => {
      open.delete(end);
      socket.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    destination: `${userInfo().username}@127.0.0.1`,
    args: ["-F", file("ssh_config"), "-p", String((server.address() as AddressInfo).port)],
    home,
    async stop() {
      server.close();
      for (const end of open) end();
      await rm(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
