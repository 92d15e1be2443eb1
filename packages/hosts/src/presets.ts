import { basename } from "node:path";
import { checkName, checkStrings } from "./arguments.ts";
import { connect, type LinkOptions } from "./command-host.ts";
import type { ClosableHost } from "./shell-host.ts";

/** Options of {@link sshHost}. */
export interface SshHostOptions extends LinkOptions {
  /** `[user@]host`, a name from the user's SSH configuration, or an `ssh://` URL. */
  destination: string;
  /** More options for `ssh`, such as `["-p", "2222"]`. */
  args?: readonly string[];
  /** The default is `ssh`. */
  command?: string;
}

/** Options of {@link containerHost}. */
export interface ContainerHostOptions extends LinkOptions {
  /** The name or id of a running container. */
  container: string;
  /** `docker`, which is the default, `podman`, or another program with the same `exec` command. */
  engine?: string;
  /** More options for `exec`, such as `["--user", "dev"]`. */
  args?: readonly string[];
}

/** A host that the system's `ssh` reaches, with the user's own configuration. It never asks for a password. */
export async function sshHost(options: SshHostOptions): Promise<ClosableHost> {
  checkName("destination", options?.destination);
  const { destination, args = [], command = "ssh", connectTimeoutMs = 20_000 } = options;
  checkName("command", command);
  checkStrings("args", args);
  // ssh takes the first value that it is given for a setting, so `args` can change only those that follow it.
  const fixed = ["BatchMode=yes", "RemoteCommand=none"];
  // ssh times out first, so that the error has its message. The probes end an ssh that has outlived this process.
  const defaults = [`ConnectTimeout=${Math.ceil(connectTimeoutMs / 2000)}`, "ServerAliveInterval=60"];
  const flags = (settings: string[]): string[] => settings.flatMap((setting) => ["-o", setting]);
  const ssh = [command, ...flags(fixed), ...args, ...flags(defaults), "-T"];
  // The ssh that reaches a jump host does not inherit BatchMode.
  const commandEnv = { ...options.commandEnv, SSH_ASKPASS_REQUIRE: "never" };
  const tunnel = (port: number): string[] => [...ssh, "-W", `127.0.0.1:${port}`, "--", destination];
  return connect(destination, { ...options, commandEnv, prefix: [...ssh, "--", destination] }, tunnel);
}

/** A running container as a host. Starting and removing the container is the app's job. */
export async function containerHost(options: ContainerHostOptions): Promise<ClosableHost> {
  checkName("container", options?.container);
  const { container, engine = "docker", args = [] } = options;
  checkName("engine", engine);
  checkStrings("args", args);
  // Two bytes of a forwarded connection could be the keys on which Podman detaches.
  const keys = basename(engine).startsWith("podman") ? ["--detach-keys="] : [];
  return connect(`the container ${container}`, {
    ...options,
    prefix: [engine, "exec", "-i", ...keys, ...args, container],
  });
}
