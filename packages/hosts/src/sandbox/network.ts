/** The inside of a limited network. Each process has a loopback of its own, on which socat leads to the proxy. */
import type { Environment } from "@turnwise/core/adapter";
import { shellQuote as q } from "@turnwise/core/kit";
import type { Address } from "./proxy.ts";

/** Below the ports that the system hands out, and not one that a development server takes. */
const PROXY_PORT = 31_280;
const FIRST_UNPRIVILEGED_PORT = 1024;
const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
export const SOCKET_NAME = "proxy";

/** Sends programs to the proxy. Node's own `fetch` must be told to read these. */
export const PROXY_ENV: Environment = {
  ...Object.fromEntries(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map((name) => [name, PROXY_URL])),
  ...Object.fromEntries(["ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"].map((name) => [name, undefined])),
  NODE_USE_ENV_PROXY: "1",
};

/** A command line that starts the listeners, and then becomes `sh`. The proxy listens in `folder`. */
export function shellWithProxy(socat: string, folder: string, rules: Address[]): string[] {
  const listen = (port: number, target: string): string => {
    const listening = `:${port.toString(16).toUpperCase().padStart(4, "0")} 00000000:0000 0A`;
    // In the socket's folder, since socat gives a meaning to many characters of a path.
    return `(cd ${q(folder)} && exec ${q(socat)} -t 60 TCP4-LISTEN:${port},bind=127.0.0.1,fork,backlog=128 ${target}) >/dev/null 2>&1 &
until grep -q '${listening}' /proc/net/tcp; do
  kill -0 $! 2>/dev/null || { echo "socat can't listen on port ${port}" >&2; exit 1; }
  sleep 0.01
done`;
  };
  // Many programs use no proxy for loopback, so a port that is allowed there is also opened under its own number.
  const local = new Map(
    rules.flatMap(({ hostname, port = 0 }) =>
      port >= FIRST_UNPRIVILEGED_PORT && ["localhost", "127.0.0.1"].includes(hostname)
        ? [[port, hostname] as const]
        : [],
    ),
  );
  const direct = [...local].map(([port, name]) =>
    listen(port, `PROXY:127.0.0.1:${name}:${port},proxyport=${PROXY_PORT}`),
  );
  return ["sh", "-c", [listen(PROXY_PORT, `UNIX-CONNECT:${SOCKET_NAME}`), ...direct, "exec sh"].join("\n")];
}
