/** The command's keepers. Each runs this same bundle, as `turnwise keeper`. */
import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import type { Handler } from "@turnwise/core/node";
import { createKeeper, type Keeper } from "@turnwise/keeper";
import { defaultStorePath } from "@turnwise/store-sqlite";
import type { DriveFlags, SessionFlags, StoreFlags } from "./flags.ts";

/** What the command tells a keeper. */
export interface KeeperData extends StoreFlags {
  /** The flags of `run --detach`. */
  run?: SessionFlags;
  /** For `serve --keep`: the module of each third party's agent, by its name. */
  adapters?: Record<string, string | undefined>;
}

/** Holds a folder for the keepers of each store. */
export function keepersFolder(): string {
  return process.env.TURNWISE_KEEPERS || join(dirname(defaultStorePath()), "keepers");
}

/** The same for every way to name one store, and without its password. */
function placeOf({ store }: StoreFlags): string {
  const place = typeof store === "string" && store !== "" ? store : defaultStorePath();
  if (place === ":memory:")
    throw new TurnwiseError("invalid_argument", "A keeper needs a store that is not in memory.");
  return /^postgres(ql)?:\/\//.test(place) ? place.replace(/^\w+:\/\/([^/]*@)?|\?.*/g, "") : realpathSync(place);
}

/** The store must have been opened, so that its file is there. */
export function keeperOf(data: KeeperData): Keeper {
  const dir = join(keepersFolder(), createHash("sha256").update(placeOf(data)).digest("hex").slice(0, 6));
  const main = realpathSync(process.argv[1] ?? "");
  return createKeeper({ dir, data, command: [process.execPath, "--max-semi-space-size=1", main, "keeper"] });
}

/** In a keeper, what `--approve` doesn't settle waits for a person. */
export function approvalsBy({ approve = "ask" }: DriveFlags): Handler | undefined {
  if (approve === "ask") return undefined;
  return ({ needsPerson }) => (needsPerson && approve === "allow" ? undefined : approve);
}
