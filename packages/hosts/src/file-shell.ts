import { TurnwiseError } from "@turnwise/core";
import type { ProcessSpec } from "@turnwise/core/adapter";
import type { Route } from "./link.ts";
import { defineSay, messageSplitter, newTag } from "./messages.ts";
import type { RemoteProcess } from "./remote-process.ts";
import { SYSTEM_PATH } from "./scripts.ts";

const IDLE_MS = 10_000;

interface Result {
  code: number;
  output: Buffer;
  /** What it printed on stderr. */
  complaint: string;
}

interface Running {
  shell: RemoteProcess;
  chunks: AsyncIterator<Buffer>;
  commandLine: string;
}

/** One shell for all of a host's short commands, so that each costs a round trip and not a connection. */
export class FileShell {
  readonly #tag = newTag();
  #current: Running | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #idle: NodeJS.Timeout | undefined;

  constructor(
    private readonly route: Route,
    private readonly spawn: (spec: ProcessSpec) => Promise<RemoteProcess>,
  ) {}

  run(script: string): Promise<Result> {
    const result = this.#queue.then(() => this.#run(script));
    this.#queue = result.catch(() => {});
    return result;
  }

  async #run(script: string): Promise<Result> {
    clearTimeout(this.#idle);
    // A sandbox's command line changes when a path that it hides comes to exist.
    const commandLine = JSON.stringify(this.route.shell());
    if (this.#current?.commandLine !== commandLine) this.#retire();
    this.#current ??= await this.#start(commandLine);
    const { shell, chunks } = this.#current;
    shell.hold(true);
    shell.write(`complaint=$(exec 2>&1 >&3 </dev/null\n${script}\n)\nsay $? $complaint\n`);

    const output: Buffer[] = [];
    let result: Result | undefined;
    const take = messageSplitter(
      this.#tag,
      (bytes) => output.push(bytes),
      (code, complaint) => {
        result = { code: Number(code), output: Buffer.concat(output), complaint };
      },
    );
    while (!result) {
      const { done, value } = await chunks.next();
      if (done) {
        await shell.exited;
        throw new TurnwiseError("host_unreachable", `The shell on ${this.route.name} ended in a file operation.`);
      }
      take(value);
    }
    shell.hold(false);
    this.#idle = setTimeout(() => this.#retire(), IDLE_MS).unref();
    return result;
  }

  async #start(commandLine: string): Promise<Running> {
    const shell = await this.spawn({ command: "sh", args: [], cwd: ".", env: {} });
    shell.write(`${SYSTEM_PATH}\nset -f\nexec 3>&1\n${defineSay(this.#tag)}\n`);
    const forget = (): void => {
      if (this.#current?.shell === shell) this.#retire();
    };
    shell.exited.then(forget, forget);
    return { shell, chunks: shell.stdout[Symbol.asyncIterator](), commandLine };
  }

  #retire(): void {
    void this.#current?.shell.close();
    this.#current = undefined;
  }
}
