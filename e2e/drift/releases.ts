import { PINNED_AGENTS } from "@turnwise/testkit";

/** Versions by package. */
export type Releases = Record<string, string>;

/** Makes the testkit in this process take these releases for the pinned ones. */
export function useReleases(releases: Releases): void {
  for (const { packages } of Object.values(PINNED_AGENTS)) {
    for (const name of Object.keys(packages)) packages[name] = releases[name] ?? packages[name] ?? "";
  }
}
