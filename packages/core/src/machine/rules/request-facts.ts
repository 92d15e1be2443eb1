/** The facts about approvals and questions, and what the host's answer means for their items (rule 2). */
import type { FactOf } from "../../contract/fact.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Parts } from "../parts.ts";
import type { AnswerDetails, ItemRecord, RequestRecord, Resolution } from "../records.ts";
import { release, revise } from "./endings.ts";

export function putRequest(parts: Parts, fact: FactOf<"request">): void {
  const { requests, items, turns, log } = parts;
  const known = requests.get(fact.id);
  const item = items.shown(fact.item);
  if (known) {
    if (known.itemKey !== undefined || fact.item === undefined) return;
    known.itemKey = fact.item;
    if (known.resolution) applyResolution(parts, fact.item, known.resolution);
    else if (item) requests.attach(known, item);
  } else if (requests.pending.size < LIMITS.pendingRequests) {
    requests.open(fact, item?.turn.thread ?? turns.thread(fact.thread), item);
    parts.deferred.wake("request", fact.id);
  } else {
    log.diagnose("limit_exceeded", `Over ${LIMITS.pendingRequests} requests wait at once, so this one is denied.`);
    const option = fact.options.find(({ kind }) => kind === "deny");
    if (option) parts.effects?.refuse(fact.id, option);
  }
}

/** Ends a request. If it has no item to keep the answer or the reason on, this gives the fact for a new one. */
export function endRequest(parts: Parts, fact: FactOf<"request.end">): FactOf<"item"> | undefined {
  const record = parts.requests.get(fact.id) ?? parts.deferred.until("request", fact.id, fact);
  if (!record?.request) return undefined;
  const { itemKey, request } = record;
  const resolution = resolutionOf(record, fact);
  parts.requests.close(record, resolution);
  if (itemKey !== undefined) applyResolution(parts, itemKey, resolution);

  const { questions, verdict } = resolution;
  const item = parts.items.shown(itemKey);
  const place = { type: "item" as const, id: `answer-${record.key}`, thread: record.turn?.thread.owner?.key };
  if (questions && (itemKey === undefined || (item && item.kind !== "tool"))) {
    return { ...place, kind: "tool", name: "question", title: request.title, questions, status: "completed" };
  }
  if (verdict?.reason === undefined || itemKey !== undefined) return undefined;
  return { ...place, kind: "notice", code: "denied", text: `Denied: ${request.title}. ${verdict.reason}` };
}

function resolutionOf({ request, details }: RequestRecord, fact: FactOf<"request.end">): Resolution {
  const { outcome } = fact;
  // The app's own words outrank the line, on which an adapter may have put a default.
  const { message, answers, user, recorded }: AnswerDetails = details ?? fact;
  if (outcome === "answered" && answers) {
    const questions = request?.questions?.map(({ id, text, secret }) =>
      secret || !Object.hasOwn(answers, id) ? { text } : { text, answers: answers[id] },
    );
    return { outcome, questions };
  }
  const reason = (outcome === "denied" && message) || undefined;
  if ((outcome !== "allowed" && outcome !== "denied") || !(reason || user !== undefined || recorded))
    return { outcome };
  const decision = outcome === "denied" ? "deny" : "allow";
  return { outcome, verdict: { decision, by: "app", ...(user !== undefined && { user }), ...(reason && { reason }) } };
}

/** Connects a new item with requests that came before it. */
export function linkRequests(parts: Parts, item: ItemRecord): void {
  const { requests } = parts;
  for (const record of requests.pending.values()) if (record.itemKey === item.key) requests.attach(record, item);
  const resolution = requests.takeForItem(item.key);
  if (resolution) applyResolution(parts, item.key, resolution);
}

export function applyResolution(parts: Parts, itemKey: string, resolution: Resolution): void {
  const { outcome, verdict, questions } = resolution;
  if (!verdict && !questions && outcome !== "denied" && outcome !== "cancelled") return;
  const item = parts.items.shown(itemKey);
  if (!item) {
    parts.requests.keepForItem(itemKey, resolution);
    return;
  }
  if (questions && item.kind === "tool") parts.log.patchItem(item, { questions });
  if (verdict) parts.log.patchItem(item, verdict.reason ? { verdict, error: verdict.reason } : { verdict });
  if (verdict?.reason) item.keepsError = true;
  if (outcome === "cancelled") item.cancelled ||= !item.reported;
  if (outcome !== "denied") return;
  // A denied call never runs, and some agents say no more about it.
  item.denied = true;
  if (item.status === "running") release(parts, item);
  else revise(parts, item);
}
