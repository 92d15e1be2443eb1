import { claude } from "@turnwise/adapter-claude";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { claudeCodeSetup } from "@turnwise/testkit";
import { liveScenarios } from "@turnwise/testkit/vitest";

liveScenarios(claudeCodeSetup(claude), { model: "claude-haiku-4-5", mode: "acceptEdits", openStore: openSqliteStore });
