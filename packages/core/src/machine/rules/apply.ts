/** Hands each fact about the conversation to the rule that owns it. */
import { type Fact, reportedInfoSchema } from "../../contract/fact.ts";
import { changes } from "../changes.ts";
import type { Parts } from "../parts.ts";
import type { ItemRecord } from "../records.ts";
import { endItemUnlessHeld, revise } from "./endings.ts";
import { addText, endReported, hasKind, putItem, rerun } from "./item-facts.ts";
import { addOutput, addToolOutput, flushOutput, setExit } from "./output.ts";
import { endRequest, putRequest } from "./request-facts.ts";
import { findPrompt, losePrompt } from "./resumed-prompts.ts";
import { describeTurn, reportTurnEnd, rewind, startTurn, takePrompt } from "./turn-facts.ts";
import { countUsage } from "./usage.ts";

type ItemFact = Extract<Fact, { type: "output" | "exit" | "item.end" | "rerun" | "watch" | "marker" }>;

const INFO = new Set(Object.keys(reportedInfoSchema.shape));

/** What still counts while an agent replays history that the session already holds. */
const NOT_HISTORY: ReadonlySet<Fact["type"]> = new Set([
  "history",
  "info",
  "diagnostic",
  "request",
  "request.end",
  "prompt.lost",
  "prompt.found",
]);

export function applyFact(parts: Parts, fact: Fact): void {
  if (parts.turns.repeating && !NOT_HISTORY.has(fact.type)) return;
  switch (fact.type) {
    case "text":
      addText(parts, fact);
      break;
    case "item":
      putItem(parts, fact);
      break;
    case "output":
    case "exit":
    case "item.end":
    case "rerun":
    case "watch":
    case "marker": {
      const item = parts.items.find(fact);
      if (item) applyToItem(parts, item, fact);
      break;
    }
    case "usage":
    case "turn": {
      const turn = parts.turns.find(fact);
      if (turn && fact.type === "usage") countUsage(parts, turn, fact);
      else if (turn) describeTurn(parts, turn, fact);
      break;
    }
    case "turn.start":
      startTurn(parts, fact);
      break;
    case "turn.end":
      reportTurnEnd(parts, fact);
      break;
    case "prompt.sent":
      parts.prompts.markSent(fact, parts.turns.replaying);
      break;
    case "prompt.taken":
      takePrompt(parts, fact);
      break;
    case "prompt.refused":
      parts.prompts.refuse(fact);
      break;
    case "cancel":
      parts.turns.cancel();
      break;
    case "due":
      parts.turns.setDue(fact.withinMs);
      break;
    case "rewind":
      rewind(parts, fact);
      break;
    case "request":
      putRequest(parts, fact);
      break;
    case "request.end": {
      const item = endRequest(parts, fact);
      if (item) putItem(parts, item);
      break;
    }
    case "prompt.lost":
      losePrompt(parts, fact);
      break;
    case "prompt.found":
      findPrompt(parts, fact);
      break;
    case "info":
      parts.log.patchInfo(changes(parts.log.info, parts.log.info.renamed ? { ...fact, title: undefined } : fact, INFO));
      break;
    case "diagnostic":
      parts.log.diagnose(fact.code, fact.message);
      break;
    case "history":
      parts.turns.replaying = fact.replaying;
      break;
    case "time":
      parts.log.at = fact.at;
      break;
  }
}

function applyToItem(parts: Parts, item: ItemRecord, fact: ItemFact): void {
  switch (fact.type) {
    case "output":
      // A denied call never ran, so its output is only the agent's message about the refusal.
      if (item.denied && (item.kind === "command" || item.kind === "tool")) break;
      if (item.kind === "tool" && fact.mode === "append") addToolOutput(parts, item, fact);
      else if (hasKind(parts, item, "command")) addOutput(parts, item, fact);
      break;
    case "exit":
      if (!hasKind(parts, item, "command") || item.denied) break;
      setExit(parts, item, fact);
      if (item.status !== "running") flushOutput(parts, item);
      revise(parts, item);
      break;
    case "item.end":
      if (item.status !== "running") flushOutput(parts, item);
      endReported(parts, item, fact);
      break;
    case "rerun":
      rerun(parts, item, fact);
      break;
    case "watch":
      parts.feeds.add(item, fact.path);
      break;
    case "marker":
      item.markers ??= new Set();
      item.markers.add(fact.marker);
      endItemUnlessHeld(parts, item);
      break;
  }
}
