export { createKeeper } from "./app/keeper.ts";
export type { AttachOptions, Keeper, KeeperOptions, KeptSession, OpenOptions } from "./app/types.ts";
export type { KeeperAgent, KeeperSetup, SetupContext, SetupResult } from "./inside/setup.ts";
export type { KeeperInfo, KeptChanges } from "./protocol.ts";
