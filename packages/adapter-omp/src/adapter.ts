import type { Adapter, Capability } from "@turnwise/core";
import { launchOf, type OmpOptions } from "./launch.ts";
import { RpcDecoder } from "./rpc/decoder.ts";
import type { Dialect } from "./wire.ts";

const SHARED: Capability[] = [
  "model",
  "instructions",
  "resume",
  "fork",
  "images",
  "steer",
  "interrupt",
  "setOption",
  "compact",
  "rewind",
  "usage",
];

/** Oh My Pi, over its own RPC mode. A session's `mode` is `always-ask`, `write` or `yolo`. */
export function omp(options: OmpOptions = {}): Adapter {
  return adapter("omp", options, [...SHARED, "mode", "approvals", "questions", "subagents"]);
}

/** pi, over its RPC mode. pi itself asks nothing; the dialogs of its extensions become requests. */
export function pi(options: OmpOptions = {}): Adapter {
  return adapter("pi", options, SHARED);
}

function adapter(dialect: Dialect, options: OmpOptions, capabilities: Capability[]): Adapter {
  return {
    contract: 1,
    name: dialect,
    protocol: dialect,
    capabilities,
    connect: async (context) => context.spawn(await launchOf(dialect, options, context)),
    createDecoder: (context) => new RpcDecoder(dialect, context),
  };
}
