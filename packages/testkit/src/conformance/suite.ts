import type { Adapter, RecordingHeader } from "@turnwise/core";
import { describe, test } from "vitest";
import { CHECKS, type CheckName, type ConformanceOptions, checkConformance } from "./checks.ts";
import { loadRecordings } from "./fixtures.ts";

/** Options of {@link conformance}. */
export interface ConformanceSuiteOptions extends ConformanceOptions {
  /** By recording, the checks that don't apply to it, each with the reason. They are reported as skipped. */
  skip?: Record<string, Partial<Record<CheckName, string>>>;
}

/**
 * Adds a test for each recording in a folder. Pass the adapter's factory, so that it gets each header's `options`.
 *
 * @example conformance(myAgent, new URL("recordings", import.meta.url));
 */
export function conformance<Options>(
  adapter: Adapter | ((options: Options, header: RecordingHeader) => Adapter),
  folder: string | URL,
  { skip = {}, checks = CHECKS, ...options }: ConformanceSuiteOptions = {},
): void {
  const skips = new Map(Object.entries(skip));
  describe(`conformance: ${String(folder).split(/[\\/]/).findLast(Boolean)}`, () => {
    for (const fixture of loadRecordings(folder)) {
      const { header } = fixture.recording;
      const skipped = skips.get(fixture.name) ?? {};
      // The checks are synchronous, and each replay has a time limit of its own.
      test(fixture.name, { timeout: 0 }, () => {
        const subject = typeof adapter === "function" ? adapter((header.options ?? {}) as Options, header) : adapter;
        const wanted = checks.filter((check) => skipped[check] === undefined);
        const failures = checkConformance(subject, fixture, { ...options, checks: wanted });
        if (failures.length > 0) throw new Error(failures.map(({ message }) => message).join("\n"));
      });
      for (const [check, why] of Object.entries(skipped)) test.skip(`${fixture.name}, ${check}: ${why}`);
    }
  });
}
