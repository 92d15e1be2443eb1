import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { fileChecks } from "./file-checks.ts";
import { type HostCheck, Place } from "./harness.ts";
import { processChecks } from "./process-checks.ts";

/**
 * What every host with a POSIX shell must pass, under any test runner. A check of an optional member passes where the
 * host lacks it.
 *
 * @example
 * for (const { name, run } of hostSuite) test(name, () => run(myHost, "/tmp"));
 */
export const hostSuite: readonly HostCheck[] = Object.entries({ ...processChecks, ...fileChecks }).map(
  ([name, check]) => ({
    name,
    async run(host, folder) {
      const parent = await host.realpath(folder);
      assert.ok(parent !== undefined, `There is no folder ${folder} on the host.`);
      const outer = new Place(host, parent);
      const place = new Place(host, `${parent}/turnwise-${randomUUID()}`);
      try {
        await outer.output('mkdir "$1"', place.cwd);
        await check(place);
      } finally {
        await place.close();
        await outer.output('rm -rf "$1"', place.cwd).finally(() => outer.close());
      }
    },
  }),
);
