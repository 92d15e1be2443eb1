import { openSqliteStore } from "@turnwise/store-sqlite";
import { liveScenarios } from "@turnwise/testkit/vitest";
import { setup } from "./agents/codex.ts";

liveScenarios(setup, { model: "another-model", mode: "plan", openStore: openSqliteStore });
