import { createHash } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

/** The tests may run with an empty environment, so this doesn't follow TMPDIR. */
const TEMPORARY = process.platform === "win32" ? tmpdir() : "/tmp";

export const INSTALLS = join(
  TEMPORARY,
  `turnwise-installs-${createHash("sha256").update(ROOT).digest("hex").slice(0, 8)}`,
);
export const FROM_TARBALLS = join(INSTALLS, "tarballs");
export const FROM_GIT = join(INSTALLS, "git");
