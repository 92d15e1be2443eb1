import type { Store } from "@turnwise/core/store";
import type { StoreCheck } from "./harness.ts";
import { listChecks } from "./list-checks.ts";
import { logChecks } from "./log-checks.ts";
import { ownerChecks } from "./owner-checks.ts";
import { pageChecks } from "./page-checks.ts";

/**
 * What every store must pass, under any test runner. Give each check an empty database of its own.
 *
 * @example
 * for (const { name, run } of storeSuite) {
 *   test(name, async () => {
 *     const url = await newDatabase();
 *     await run((options) => openMyStore({ url, ...options }));
 *   });
 * }
 */
export const storeSuite: readonly StoreCheck[] = [logChecks, pageChecks, listChecks, ownerChecks]
  .flatMap((checks) => Object.entries(checks))
  .map(([name, check]) => ({
    name,
    async run(open) {
      const stores: Store[] = [];
      try {
        await check(async (options) => {
          const store = await open(options);
          stores.push(store);
          return store;
        });
      } finally {
        await Promise.all(stores.map((store) => store.close()));
      }
    },
  }));
