/** Reads what a run is given: its prompt, images and MCP servers. */
import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { text } from "node:stream/consumers";
import { type ImagePart, type McpServer, type PromptPart, TurnwiseError } from "@turnwise/core";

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

/** The one prompt of a run, or nothing for a conversation at the terminal. */
export async function readPrompt(given: string | undefined, images: string[] = []): Promise<PromptPart[] | undefined> {
  if (given === undefined && process.stdin.isTTY) {
    if (!process.stderr.isTTY) invalid("A conversation needs a terminal. Give a prompt instead.");
    return images.length > 0 ? invalid("--image needs a prompt to go with.") : undefined;
  }
  const prompt = given ?? (await text(process.stdin)).trim();
  if (prompt.trim() === "") invalid("The prompt is empty. Give it as an argument, or on standard input.");
  return [{ type: "text", text: prompt }, ...(await Promise.all(images.map(readImage)))];
}

/** Reads the `.mcp.json` format that agents share. `openSession` checks each server. */
export async function readMcpServers(path: string): Promise<Record<string, McpServer>> {
  const content = new TextDecoder().decode(await read(path));
  try {
    const servers: Record<string, { type?: string }> = JSON.parse(content).mcpServers;
    const entries = Object.entries(servers).map(([name, { type, ...server }]) => {
      return [name, type === "sse" ? { ...server, transport: type } : server];
    });
    return Object.fromEntries(entries);
  } catch (error) {
    return invalid(`${path} is not JSON of the form {"mcpServers": {...}}: ${(error as Error).message}`);
  }
}
