import type { ReadTextFileResponse, WriteTextFileResponse } from "@agentclientprotocol/sdk";
import { TurnwiseError } from "@turnwise/core";
import { type Host, wire } from "@turnwise/core/adapter";
import { resolveInside } from "@turnwise/core/node";
import * as z from "zod";

/** The most text that one read gives. A larger file can be read in ranges of lines. */
export const MAX_READ_BYTES = 16 * 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;
const LINE_FEED = 0x0a;

const lineCount = z.number().int().min(0).nullish();
const readRequest = wire(z.object({ path: z.string(), line: lineCount, limit: lineCount }));
const writeRequest = wire(z.object({ path: z.string(), content: z.string() }));

/** The offset just after `count` more line feeds, or the chunk's end, and how many of them are still to be found. */
function skipLines(chunk: Uint8Array, from: number, count: number): [offset: number, left: number] {
  let offset = from;
  for (let left = count; left > 0; left--) {
    const next = left === Number.POSITIVE_INFINITY ? -1 : chunk.indexOf(LINE_FEED, offset);
    if (next < 0) return [chunk.length, left];
    offset = next + 1;
  }
  return [offset, 0];
}

export async function readTextFile(host: Host, roots: string[], params: unknown): Promise<ReadTextFileResponse> {
  const { path, line, limit } = readRequest(params);
  const real = await resolveInside(host, path, roots);
  // A link that points at nothing has no real path to check, so it is not followed either.
  if ((await host.realpath(real)) !== real) throw new TurnwiseError("not_found", `Resource not found: ${path}`);
  const kept: Uint8Array[] = [];
  let toSkip = Math.max(0, (line ?? 1) - 1);
  let toKeep = limit ?? Number.POSITIVE_INFINITY;
  for (let offset = 0, size = 0; toKeep > 0; ) {
    const chunk = await host.read(real, offset, CHUNK_BYTES);
    if (chunk.length === 0) break;
    offset += chunk.length;
    const [start, unskipped] = skipLines(chunk, 0, toSkip);
    const [end, unkept] = skipLines(chunk, start, toKeep);
    toSkip = unskipped;
    toKeep = unkept;
    size += end - start;
    if (size > MAX_READ_BYTES) {
      const message = `${path} has over ${MAX_READ_BYTES} bytes there. Ask for fewer lines.`;
      throw new TurnwiseError("limit_exceeded", message);
    }
    if (end > start) kept.push(chunk.subarray(start, end));
  }
  return { content: Buffer.concat(kept).toString() };
}

export async function writeTextFile(host: Host, roots: string[], params: unknown): Promise<WriteTextFileResponse> {
  const { path, content } = writeRequest(params);
  await host.write(await resolveInside(host, path, roots), content);
  return {};
}
