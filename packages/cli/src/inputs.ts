/** Reads what a run is given: its prompt, its images and the files that its flags name. */
import { fstatSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { text } from "node:stream/consumers";
import { type ImagePart, type JsonSchema, type McpServer, type PromptPart, TurnwiseError } from "@turnwise/core";
import { fieldsOf, isRecord } from "@turnwise/core/adapter";
import type { DriveFlags } from "./flags.ts";

const IMAGE_TYPES = new Map(
  Object.entries({ ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp" }),
);

function invalid(message: string): never {
  throw new TurnwiseError("invalid_argument", message);
}

function read(path: string): Promise<Buffer> {
  return readFile(path).catch((error: Error) => invalid(`Can't read ${path}: ${error.message}`));
}

async function readImage(path: string): Promise<ImagePart> {
  const type = IMAGE_TYPES.get(extname(path).toLowerCase()) ?? invalid(`${path} is not a PNG, JPEG, GIF or WebP file.`);
  return { type: "image", mediaType: `image/${type}`, data: (await read(path)).toString("base64") };
}

/** The one prompt of a run. */
export interface RunPrompt {
  parts: PromptPart[];
  output?: JsonSchema;
}

/** A JSON file that holds an object. Whatever takes the object checks it. */
export async function readJson<Shape extends object>(path: string): Promise<Shape> {
  const content = new TextDecoder().decode(await read(path));
  let value: unknown;
  try {
    value = JSON.parse(content);
  } catch (error) {
    invalid(`${path} is not JSON: ${(error as Error).message}`);
  }
  return isRecord(value) ? (value as Shape) : invalid(`${path} holds no JSON object.`);
}

/** Nothing can look into a pipe without taking from it. A socket is what a parent program gives its child unasked. */
function hasUnreadInput(): boolean {
  // After a plain `fstat` of a pipe, Node stops resolving the links in module paths: they share a buffer.
  const input = fstatSync(0, { bigint: true });
  return input.isFIFO() || (input.isFile() && input.size > 0);
}

async function readText(given: string | undefined, stdin: boolean): Promise<string> {
  if (given === undefined) return (await text(process.stdin)).trim();
  if (stdin) return [given, await text(process.stdin)].filter(Boolean).join("\n\n");
  if (hasUnreadInput()) {
    process.stderr.write("turnwise: warning: standard input is not read. Add --stdin to send it with the prompt.\n");
  }
  return given;
}

/** Gives nothing for a conversation at the terminal. */
export async function readPrompt(given: string | undefined, flags: DriveFlags): Promise<RunPrompt | undefined> {
  const { image: images = [], stdin = false, schema } = flags;
  if (given === undefined && process.stdin.isTTY && !stdin) {
    if (!process.stderr.isTTY) invalid("A conversation needs a terminal. Give a prompt instead.");
    const needsPrompt = (["image", "print", "schema"] as const).find((flag) => flags[flag] !== undefined);
    return needsPrompt ? invalid(`--${needsPrompt} needs a prompt to go with.`) : undefined;
  }
  const output = schema === undefined ? undefined : await readJson<JsonSchema>(schema);
  const prompt = await readText(given, stdin);
  if (prompt.trim() === "") invalid("The prompt is empty. Give it as an argument, or on standard input.");
  return { parts: [{ type: "text", text: prompt }, ...(await Promise.all(images.map(readImage)))], output };
}

/** Reads the `.mcp.json` format that agents share. `openSession` checks each server. */
export async function readMcpServers(path: string): Promise<Record<string, McpServer>> {
  const { mcpServers } = await readJson<{ mcpServers?: unknown }>(path);
  if (!isRecord(mcpServers)) invalid(`${path} is not JSON of the form {"mcpServers": {...}}.`);
  const entries = Object.entries(mcpServers).map(([name, given]) => {
    const { type, ...server } = fieldsOf(given);
    return [name, type === "sse" ? { ...server, transport: type } : server];
  });
  return Object.fromEntries(entries);
}
