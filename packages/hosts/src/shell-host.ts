import { TurnwiseError } from "@turnwise/core";
import type { Environment, ForwardedPort, Host, ProcessSpec } from "@turnwise/core/adapter";
import { checkWhole } from "./arguments.ts";
import { FileShell } from "./file-shell.ts";
import { fileOperations, followFile } from "./files.ts";
import type { Route } from "./link.ts";
import { RemoteProcess } from "./remote-process.ts";

/** By default, sshd drops some connections while more than 10 are logging in. */
const CONNECTING_AT_ONCE = 6;

/** A host of this package. It serves any number of sessions, and keeps this process alive only while one runs. */
export interface ClosableHost extends Host, AsyncDisposable {
  /** Ends all that runs through the host, and refuses more. Never rejects. */
  close(): Promise<void>;
}

/** What differs between hosts, besides the route. */
export interface HostParts extends Pick<Host, "env" | "cwd" | "forward"> {
  /** The environment that a program really gets. */
  environmentOf?(env: Environment): Environment;
  release?(): Promise<void>;
}

/** A host on which everything is done by the shell at the end of a route. */
export function shellHost(route: Route, { env, cwd, forward, environmentOf, release }: HostParts): ClosableHost {
  const open = new Set<Pick<ForwardedPort, "close">>();
  const lanes: Promise<unknown>[] = Array.from({ length: CONNECTING_AT_ONCE }, () => Promise.resolve());
  let closing: Promise<void> | undefined;

  function checkOpen(): void {
    if (closing) throw new TurnwiseError("host_unreachable", `Can't reach ${route.name}: the host has been closed.`);
  }

  async function start(given: ProcessSpec): Promise<RemoteProcess> {
    checkOpen();
    const spec = { ...given, env: environmentOf?.(given.env) ?? given.env };
    const child: RemoteProcess = new RemoteProcess(route, spec, () => open.delete(child), env.SSH_AUTH_SOCK);
    await child.start();
    open.add(child);
    return child;
  }

  function spawn(spec: ProcessSpec): Promise<RemoteProcess> {
    const starting = Promise.resolve(lanes.shift()).then(() => start(spec));
    lanes.push(starting.catch(() => {}));
    return starting;
  }

  async function forwardPort(port: number): Promise<ForwardedPort> {
    checkOpen();
    checkWhole("port", port, 1, 65_535);
    const forwarded = await (forward as NonNullable<Host["forward"]>)(port);
    open.add(forwarded);
    return { ...forwarded, close: () => forwarded.close().finally(() => open.delete(forwarded)) };
  }

  function close(): Promise<void> {
    closing ??= Promise.all(lanes)
      .then(() => Promise.all([...open].map((each) => each.close())))
      .then(release)
      .catch(() => {});
    return closing;
  }

  return {
    env,
    cwd,
    spawn,
    ...fileOperations(new FileShell(route, spawn)),
    follow: (path, offset, signal) => followFile(spawn, path, offset, signal),
    ...(forward && { forward: forwardPort }),
    close,
    [Symbol.asyncDispose]: close,
  };
}
