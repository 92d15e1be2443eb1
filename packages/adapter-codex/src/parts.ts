import type { Checks } from "./checks.ts";
import type { FileChanges } from "./file-changes.ts";
import type { Handshake } from "./handshake.ts";
import type { LiveItems } from "./live-items.ts";
import type { MessageStream } from "./message-stream.ts";
import type { Notices } from "./notices.ts";
import type { Processes } from "./processes.ts";
import type { Prompts } from "./prompts.ts";
import type { Questions } from "./questions.ts";
import type { Report } from "./report.ts";
import type { Requests } from "./requests.ts";
import type { Rpc } from "./rpc.ts";
import type { Settings } from "./settings.ts";
import type { Threads } from "./threads.ts";
import type { Turns } from "./turns.ts";

/** The pieces of one decoder. */
export interface Parts {
  readonly report: Report;
  readonly rpc: Rpc;
  readonly threads: Threads;
  readonly prompts: Prompts;
  readonly requests: Requests;
  readonly questions: Questions;
  readonly checks: Checks;
  readonly fileChanges: FileChanges;
  readonly processes: Processes;
  readonly settings: Settings;
  readonly notices: Notices;
  readonly items: LiveItems;
  readonly messages: MessageStream;
  readonly turns: Turns;
  readonly handshake: Handshake;
}
