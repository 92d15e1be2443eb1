import { config } from "zod";

// Zod tries `new Function` as it builds core's schemas, and the page's policy reports even an attempt.
config({ jitless: true });
