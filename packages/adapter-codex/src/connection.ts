import { once } from "node:events";
import { type ConnectContext, type Connection, fieldsOf, type Host, listOf, parseJson } from "@turnwise/core/adapter";
import { openRelay, type RelayClient } from "@turnwise/core/kit";
import { API_KEY_ARGUMENTS, apiKeyLogin } from "./api-key.ts";
import { hookArguments, hookOutput } from "./hook.ts";
import { type FileTexts, LOCAL, readHookInput, readVerdict } from "./local-messages.ts";
import type { CodexOptions } from "./options.ts";
import { patchOfCall } from "./patch.ts";
import { wordOf } from "./report.ts";
import type { Params } from "./rpc.ts";

/** The most that is read of a file, in order to show what a patch replaces. */
const MAX_FILE_BYTES = 1024 * 1024;
const INITIALIZED = JSON.stringify({ method: "initialized" });
const LOCAL_MESSAGE = /^\{(?:"id":"[^"]*",)?"method":"turnwise\//;

async function textOfFile(host: Host, path: string): Promise<string | null | undefined> {
  const real = await host.realpath(path).catch(() => undefined);
  if (real === undefined) return undefined;
  const bytes = await host.read(real, 0, MAX_FILE_BYTES + 1).catch(() => undefined);
  return bytes && bytes.length <= MAX_FILE_BYTES ? new TextDecoder().decode(bytes) : null;
}

async function readFiles(host: Host, paths: readonly string[]): Promise<FileTexts> {
  const files: FileTexts = {};
  for (const path of paths) {
    const text = await textOfFile(host, path);
    if (text !== undefined) files[path] = text;
  }
  return files;
}

/** The I/O behind the messages in `local-messages.ts`. */
class LocalServer {
  readonly #context: ConnectContext;
  /** What gives each waiting hook its verdict. */
  readonly #hooks = new Map<string, (output: string) => void>();
  #checks = 0;

  constructor(context: ConnectContext) {
    this.#context = context;
  }

  /** One run of the hook. If this throws, the hook fails and Codex blocks the call. */
  async serveHook({ lines, write, signal }: RelayClient): Promise<void> {
    let input = "";
    for await (const line of lines) input += line;
    const call = readHookInput(parseJson(input));
    const files = await readFiles(this.#context.host, patchOfCall(call)?.map(({ path }) => path) ?? []);
    if (signal.aborted) return;
    const id = `check-${++this.#checks}`;
    const verdict = new Promise<string>((resolve) => this.#hooks.set(id, resolve));
    this.#send({ method: LOCAL.check, params: { id, call, files } });
    const output = await Promise.race([verdict, once(signal, "abort")]);
    this.#hooks.delete(id);
    if (typeof output === "string") write(output);
    else this.#send({ method: LOCAL.withdrawn, params: { id } });
  }

  async receive({ id, method, params }: Params): Promise<void> {
    if (method === LOCAL.verdict) {
      const verdict = readVerdict(params);
      this.#hooks.get(verdict.id)?.(hookOutput(verdict.deny));
    } else {
      const files = await readFiles(this.#context.host, listOf(fieldsOf(params).paths).map(wordOf));
      this.#send({ id, result: { files } });
    }
  }

  #send(message: Params): void {
    this.#context.receive({ ch: "out", line: JSON.stringify(message) });
  }
}

/** Starts `codex app-server`, with the policy's hook and the environment's API key where the session has them. */
export async function connect(context: ConnectContext, own: CodexOptions): Promise<Connection> {
  const command = own.command ?? "codex";
  const local = new LocalServer(context);
  const login = await apiKeyLogin(command, context);
  const relay = context.policy ? await openRelay(context.host, context, (hook) => local.serveHook(hook)) : undefined;
  const added = [...(login ? API_KEY_ARGUMENTS : []), ...(relay ? hookArguments(relay.commandLine) : [])];
  try {
    const args = ["app-server", ...(own.args ?? []), ...added];
    const server = await context.spawn({ command, args, install: "npm install --global @openai/codex" });
    return {
      argv: server.argv,
      pid: server.pid,
      write(line) {
        if (LOCAL_MESSAGE.test(line)) return local.receive(fieldsOf(parseJson(line)));
        // Codex takes calls about the account in order, so the handshake's next one sees this login.
        return server.write(login && line === INITIALIZED ? `${line}\n${login}` : line);
      },
      async close() {
        await Promise.all([server.close(), relay?.close()]);
      },
    };
  } catch (error) {
    await relay?.close();
    throw error;
  }
}
