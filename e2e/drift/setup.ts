import { useReleases } from "./releases.ts";

useReleases(JSON.parse(process.env.TURNWISE_RELEASES ?? "{}"));
