import { isIgnored } from "./ignored.ts";
import { planOf } from "./items.ts";
import { LOCAL } from "./local-messages.ts";
import type { Parts } from "./parts.ts";
import { itemId, wordOf } from "./report.ts";
import type { Params } from "./rpc.ts";
import type { Thread } from "./thread.ts";
import { readName, readSettings, readWarning } from "./wire.ts";

type Handler = (parts: Parts, thread: Thread, params: Params) => void;

const ABOUT_A_THREAD = new Map<string, Handler>(
  Object.entries<Handler>({
    "item/started": ({ items }, thread, params) => items.started(thread, params),
    "item/completed": ({ items }, thread, params) => items.completed(thread, params),
    "item/agentMessage/delta": ({ messages }, thread, params) => messages.delta(thread, params),
    "item/reasoning/summaryTextDelta": ({ items }, thread, params) => items.reasoning(thread, params, "summaryIndex"),
    "item/reasoning/textDelta": ({ items }, thread, params) => items.reasoning(thread, params, "contentIndex"),
    "item/commandExecution/outputDelta": ({ items }, thread, params) => items.output(thread, params),
    "item/fileChange/patchUpdated": ({ items }, thread, params) => items.patch(thread, params),
    "item/plan/delta": ({ items }, thread, params) => items.plan(thread, params),
    "turn/started": ({ turns, notices }, thread, params) => {
      turns.started(thread, params);
      if (thread.turn !== undefined && !turns.compacting) notices.turnStarted(thread.turn);
    },
    "turn/completed": ({ turns }, thread, params) => turns.completed(thread, params),
    "turn/plan/updated": ({ report }, thread, params) => {
      const turnId = wordOf(params.turnId);
      report({ type: "item", kind: "plan", id: itemId(turnId, "plan"), ...thread.place(turnId), ...planOf(params) });
      thread.inherited = false;
    },
    "turn/diff/updated": ({ fileChanges }, thread, params) => fileChanges.turnDiff(thread, params),
    "thread/tokenUsage/updated": ({ turns }, thread, params) => turns.usage(thread, params),
    "rawResponse/completed": ({ turns }, thread, params) => turns.responded(thread, params),
    "thread/settings/updated": ({ settings }, thread, params) => {
      if (!thread.parent) settings.update(readSettings(params).threadSettings, true);
    },
    "thread/name/updated": ({ report }, thread, params) => {
      if (!thread.parent) report({ type: "info", title: readName(params).threadName ?? "" });
    },
    "thread/closed": ({ threads }, thread) => threads.endRun(thread, "interrupted"),
    "model/rerouted": ({ notices }, thread, params) => notices.rerouted(thread, params),
    "hook/completed": ({ notices }, thread, params) => notices.hook(thread, params),
    error: ({ notices }, thread, params) => notices.error(thread, params),
  }),
);

/** Hands a notification to the part that reads it. Children share the connection, so the thread's id comes first. */
export function notify(parts: Parts, method: string, params: Params): void {
  const { report, threads, notices } = parts;
  const handle = ABOUT_A_THREAD.get(method);
  if (handle) {
    const { threadId } = params;
    const thread = threads.get(threadId);
    if (thread && !parts.handshake.loading) handle(parts, thread, params);
    else if (typeof threadId === "string") threads.hold(threadId, method, params);
    else report({ type: "diagnostic", code: "malformed_message", message: `${method} names no thread` });
  } else if (method === "account/rateLimits/updated") notices.rateLimits(params);
  else if (method === "serverRequest/resolved") parts.requests.ended(params.requestId);
  else if (method === LOCAL.check) parts.checks.asked(params);
  else if (method === LOCAL.withdrawn) parts.checks.withdrawn(params);
  else if (method === "warning" || method === "guardianWarning") {
    notices.notice(threads.get(params.threadId), "warning", method, readWarning(params).message);
  } else if (method === "configWarning") notices.configWarning("warning", method, params);
  else if (method === "deprecationNotice") notices.configWarning("info", method, params);
  else if (method === "mcpServer/startupStatus/updated") {
    if (!threads.get(params.threadId)?.parent) notices.mcpStatus(params);
  } else if (!isIgnored(method)) {
    report({ type: "diagnostic", code: "unknown_message", message: `unknown notification ${JSON.stringify(method)}` });
  }
}
