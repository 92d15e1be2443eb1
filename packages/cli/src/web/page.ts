import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import type { Fallback } from "@turnwise/server";

const FILES = [
  ["/", "index.html", "text/html; charset=utf-8"],
  ["/inspector.js", "inspector.js", "text/javascript; charset=utf-8"],
  ["/inspector.css", "inspector.css", "text/css; charset=utf-8"],
  ["/icon.svg", "icon.svg", "image/svg+xml"],
] as const;

/** The page draws agents' text as text. Should that ever fail, this still lets nothing run, load or leave. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
];

const HEADERS = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
  "X-DNS-Prefetch-Control": "off",
  "Cache-Control": "no-cache",
};

/**
 * Serves the built page in `folder`, and `settings` as `/inspector.json`. No token guards these, so nothing secret
 * belongs in them. The files are read once, by name: no path of a request reaches the disk.
 */
export async function loadPage(folder: string, settings: { demo?: object; peers?: string[] }): Promise<Fallback> {
  const connect = ["connect-src 'self'", ...(settings.peers ?? [])].join(" ");
  const headers = { ...HEADERS, "Content-Security-Policy": [...POLICY, connect].join("; ") };
  const files = new Map([["/inspector.json", { type: "application/json", text: JSON.stringify(settings) }]]);
  for (const [path, name, type] of FILES) {
    const text = await readFile(join(folder, name), "utf8").catch((cause: Error) => {
      throw new TurnwiseError("not_found", `The inspector's page is not built. ${cause.message}`, { cause });
    });
    files.set(path, { type, text });
  }
  return ({ url, method }) => {
    const file = files.get(new URL(url).pathname);
    if (!file) return new Response("Not found", { status: 404, headers });
    if (method !== "GET" && method !== "HEAD") {
      return new Response("Method not allowed", { status: 405, headers: { ...headers, Allow: "GET, HEAD" } });
    }
    return new Response(file.text, { headers: { ...headers, "Content-Type": file.type } });
  };
}
