import { type Adapter, CALL_KINDS } from "@turnwise/core";
import { CAPABILITIES } from "./capabilities.ts";
import { connect, type OmpOptions } from "./launch.ts";
import { RpcDecoder } from "./rpc/decoder.ts";
import type { Dialect } from "./wire.ts";

/** Oh My Pi, over its own RPC mode. A session's `mode` is `always-ask`, `write` or `yolo`. */
export function omp(options: OmpOptions = {}): Adapter {
  return adapter("omp", options);
}

/** pi, over its RPC mode. pi itself asks nothing; the dialogs of its extensions become requests. */
export function pi(options: OmpOptions = {}): Adapter {
  return adapter("pi", options);
}

function adapter(dialect: Dialect, options: OmpOptions): Adapter {
  return {
    contract: 1,
    name: dialect,
    protocol: dialect,
    capabilities: CAPABILITIES[dialect],
    native: ["tools", "context"],
    policyKinds: CALL_KINDS,
    connect: (context) => connect(dialect, options, context),
    createDecoder: (context) => new RpcDecoder(dialect, context),
  };
}
