/** What a reopened session shows, against what its agent replays. */
import type { ItemOf, Turn } from "@turnwise/core";
import { promptContent, type SessionContext } from "@turnwise/core/adapter";
import { quote } from "./prompts.ts";

type Previous = NonNullable<SessionContext["previous"]>;

/** How the two differ. */
export interface Differences {
  /** The ids of the prompts that the agent lacks, latest first. */
  lost: string[];
  /** The last prompts, where the agent lacks them although it worked on them. Their turns stay, so it must be told. */
  forgotten: ItemOf<"user">[];
  /** The ids of the unsent prompts that the agent holds. */
  found: string[];
}

/** An agent keeps each turn that completed. Of any other prompt, only its replay tells. */
export function isInDoubt(previous: Previous | undefined): boolean {
  if (!previous) return false;
  return previous.unsent.length > 0 || previous.turns.some(({ status }) => status !== "completed");
}

/** No turn has completed, so the agent may not have stored the session at all. */
export function mayBeUnstored(previous: Previous | undefined): boolean {
  return previous?.turns.every(({ status }) => status !== "completed") === true;
}

function wasWorkedOn({ status, items }: Turn): boolean {
  return status === "interrupted" && items.some(({ kind }) => kind !== "user");
}

/** `replayed` is all the user's text that the agent replayed. Agents join prompts and add to them, so this searches it. */
export function compareHistory({ turns, unsent }: Previous, replayed: string): Differences {
  let position = 0;
  function isNext(text: string): boolean {
    const forms = [text.trim(), quote(text)].map((form) => ({ form, at: replayed.indexOf(form, position) }));
    const [first] = forms.filter(({ at }) => at >= 0).sort((a, b) => a.at - b.at);
    if (first) position = first.at + first.form.length;
    return first !== undefined;
  }

  const prompts = turns.flatMap((turn) =>
    turn.items.flatMap((item) =>
      item.kind === "user" && !item.text.startsWith("/") ? { item, turn, held: isNext(item.text) } : [],
    ),
  );
  const lastHeld = prompts.findLastIndex(({ held }) => held);
  // A completed turn is missing only where the replay is not whole, as after a compaction. It tells nothing up to there.
  const gap = prompts.findLastIndex(({ held, turn }) => !held && turn.status === "completed");
  if (gap > lastHeld) return { lost: [], forgotten: [], found: [] };
  const missing = prompts.filter(({ held }, index) => !held && index > gap);
  const forgotten = prompts.slice(lastHeld + 1).filter(({ turn }) => wasWorkedOn(turn));
  return {
    lost: missing.flatMap((prompt) => (forgotten.includes(prompt) ? [] : prompt.item.id)).reverse(),
    forgotten: forgotten.map(({ item }) => item),
    found: unsent.flatMap(({ id, parts }) => {
      const { text } = promptContent(parts);
      return text.trim() !== "" && isNext(text) ? id : [];
    }),
  };
}
