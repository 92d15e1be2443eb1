/** Hands each fact about the conversation to the step that owns it. */
import { type Fact, reportedInfoSchema } from "../contract/fact.ts";
import type { SessionInfo } from "../model/session.ts";
import { revise, settleItem } from "./endings.ts";
import { addFeed } from "./feeds.ts";
import { addText, endReported, findItem, hasKind, putItem, rerun } from "./items.ts";
import { addOutput, flushOutput, setExit } from "./output.ts";
import { changes } from "./patches.ts";
import { noteSent, refusePrompt, takePrompt } from "./prompts.ts";
import type { ItemRecord } from "./records.ts";
import { endRequest, putRequest } from "./requests.ts";
import { cancelTurn, describeTurn, findTurn, reportTurnEnd, rewind, startTurn } from "./turns.ts";
import { countUsage } from "./usage.ts";
import type { World } from "./world.ts";

type ItemFact = Extract<Fact, { type: "output" | "exit" | "item.end" | "rerun" | "watch" | "marker" }>;

const INFO = new Set(Object.keys(reportedInfoSchema.shape));

/** What still counts while an agent replays history that the session already holds. */
const NOT_HISTORY: ReadonlySet<Fact["type"]> = new Set(["history", "info", "diagnostic", "request", "request.end"]);

export function applyFact(world: World, fact: Fact): void {
  if (world.replaying && world.hadHistory && !NOT_HISTORY.has(fact.type)) return;
  switch (fact.type) {
    case "text":
      addText(world, fact);
      break;
    case "item":
      putItem(world, fact);
      break;
    case "output":
    case "exit":
    case "item.end":
    case "rerun":
    case "watch":
    case "marker": {
      const item = findItem(world, fact);
      if (item) applyToItem(world, item, fact);
      break;
    }
    case "usage":
    case "turn": {
      const turn = findTurn(world, fact);
      if (turn && fact.type === "usage") countUsage(world, turn, fact);
      else if (turn) describeTurn(world, turn, fact);
      break;
    }
    case "turn.start":
      startTurn(world, fact);
      break;
    case "turn.end":
      reportTurnEnd(world, fact);
      break;
    case "prompt.sent":
      noteSent(world, fact);
      break;
    case "prompt.taken":
      takePrompt(world, fact);
      break;
    case "prompt.refused":
      refusePrompt(world, fact);
      break;
    case "cancel":
      cancelTurn(world);
      break;
    case "due":
      world.dueUntil = fact.withinMs > 0 ? world.after(fact.withinMs) : undefined;
      break;
    case "rewind":
      rewind(world, fact);
      break;
    case "request":
      putRequest(world, fact);
      break;
    case "request.end":
      endRequest(world, fact);
      break;
    case "info": {
      const patch = changes<Partial<SessionInfo>>(world.info, fact, INFO);
      if (!patch) break;
      world.info = { ...world.info, ...patch };
      world.emit({ type: "session.updated", patch });
      break;
    }
    case "diagnostic":
      world.diagnose(fact.code, fact.message);
      break;
    case "history":
      world.replaying = fact.replaying;
      break;
    case "time":
      world.at = fact.at;
      break;
  }
}

function applyToItem(world: World, item: ItemRecord, fact: ItemFact): void {
  switch (fact.type) {
    case "output":
      // What comes for a denied call is the agent's word on the refusal: nothing ran.
      if (!hasKind(world, item, "command") || item.denied) break;
      addOutput(world, item, fact);
      break;
    case "exit":
      if (!hasKind(world, item, "command") || item.denied) break;
      setExit(world, item, fact);
      if (item.status !== "running") flushOutput(world, item);
      revise(world, item);
      break;
    case "item.end":
      if (item.status !== "running") flushOutput(world, item);
      endReported(world, item, fact);
      break;
    case "rerun":
      rerun(world, item, fact);
      break;
    case "watch":
      addFeed(world, item, fact.path);
      break;
    case "marker":
      item.markers ??= new Set();
      item.markers.add(fact.marker);
      settleItem(world, item);
      break;
  }
}
