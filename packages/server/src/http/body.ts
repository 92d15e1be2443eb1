import { TurnwiseError } from "@turnwise/core";

/**
 * A request's body as text, which is not read past `limit` bytes. Hono's own limit copies the request, and so throws
 * on the stand-in for a `Request` that its Node adapter passes.
 */
export async function readText(request: Request, limit: number): Promise<string> {
  const tooLarge = (): Error => new TurnwiseError("too_large", `The body is over the limit of ${limit} bytes.`);
  if (Number(request.headers.get("content-length")) > limit) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    // Cancelling would reset the connection before the refusal is sent.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      if (size > limit) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new TurnwiseError("invalid_argument", "The body could not be read to its end.", { cause });
  }
  if (size > limit) throw tooLarge();
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** No body at all is an empty object. */
export function parseJson(text: string): unknown {
  try {
    return text.trim() === "" ? {} : JSON.parse(text);
  } catch (cause) {
    throw new TurnwiseError("invalid_argument", `The body is not JSON. ${(cause as SyntaxError).message}`, { cause });
  }
}
