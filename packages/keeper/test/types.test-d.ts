import type { Session, StandardSchema } from "@turnwise/core";
import type { SessionKeeper } from "@turnwise/server";
import { trackChanges } from "@turnwise/workspace";
import { expectTypeOf } from "vitest";
import type { Keeper } from "../src/index.ts";

declare const keeper: Keeper;
declare const output: StandardSchema<{ count: number }>;

const session = await keeper.open("fake");
expectTypeOf(session).toExtend<Session>();
expectTypeOf(keeper).toExtend<SessionKeeper>();
expectTypeOf((await session.prompt("Count", { output })).output).toEqualTypeOf<{ count: number } | undefined>();
await trackChanges(session);

// @ts-expect-error A policy belongs in the setup module.
await keeper.open("fake", { policy: () => "allow" });
