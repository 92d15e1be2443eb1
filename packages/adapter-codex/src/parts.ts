import type { Handshake } from "./handshake.ts";
import type { LiveItems } from "./live-items.ts";
import type { MessageStream } from "./message-stream.ts";
import type { Notices } from "./notices.ts";
import type { Prompts } from "./prompts.ts";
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
  readonly settings: Settings;
  readonly notices: Notices;
  readonly items: LiveItems;
  readonly messages: MessageStream;
  readonly turns: Turns;
  readonly handshake: Handshake;
}
