import { constants } from "node:fs";
import { mkdir, open, realpath, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Host } from "../contract/host.ts";
import { TurnwiseError } from "../model/errors.ts";
import { spawnLocal } from "./local-process.ts";

const { O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY } = constants;

/** This machine. It is the default host. */
export const localHost: Host = {
  env: process.env,

  spawn: spawnLocal,

  forward: async (port) => ({ hostname: "127.0.0.1", port, close: async () => {} }),

  async realpath(path) {
    try {
      return await realpath(path);
    } catch (error) {
      if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
      throw error;
    }
  },

  async read(path, offset, length) {
    // Opening a named pipe would otherwise wait for a writer.
    const file = await open(path, O_RDONLY | O_NONBLOCK);
    try {
      const stats = await file.stat();
      if (!stats.isFile()) throw new TurnwiseError("invalid_argument", `${path} is not a regular file.`);
      const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(length, stats.size - offset)));
      if (buffer.length === 0) return buffer;
      const { bytesRead } = await file.read(buffer, 0, buffer.length, offset);
      return buffer.subarray(0, bytesRead);
    } finally {
      await file.close();
    }
  },

  async write(path, text) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text, { flag: O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK });
  },
};
