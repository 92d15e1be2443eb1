/** New sessions, from the form until the server has their first prompt. */
import type { Client, CreateOptions } from "@turnwise/client";
import { currentRoute, redirect } from "../shell/route.ts";
import { messageOf } from "../ui/errors.ts";
import { type Draft, EMPTY, isEmpty, joined, partsOf } from "./draft.ts";
import { newId } from "./id.ts";
import { Saved } from "./saved.ts";

/** An older start is not taken up by a page that loads: its author may no longer want an agent to run. */
const RESUME_WITHIN_MS = 5 * 60_000;

export type Choices = Pick<CreateOptions, "agent" | "cwd" | "model" | "mode" | "budget">;

export interface Form extends Draft {
  choices?: Partial<Choices>;
  /** Why the last start failed. */
  problem?: string;
}

interface Start extends Form {
  choices: Choices;
  at: number;
}

export const FORM = "new";
export const forms = new Saved<Form>("form");
/** By their idempotency key, so that asking again after a reload gives the same session. */
export const starts = new Saved<Start>("start");

/** `blank` is what the form holds before its first change. */
export function changeForm(change: (form: Form) => Partial<Form>, blank: Form = EMPTY): void {
  const form = forms.get(FORM) ?? blank;
  forms.set(FORM, { ...form, ...change(form) });
}

/** The starts that this tab waits for. Another tab may hear first that one is done. */
export const awaited = new Set<string>();

async function run(client: Client, key: string, start: Start): Promise<void> {
  awaited.add(key);
  try {
    const { id } = await client.start({ ...start.choices, key, prompt: isEmpty(start) ? undefined : partsOf(start) });
    if (currentRoute().starting === key) redirect({ session: id });
    starts.set(key, undefined);
  } catch (error) {
    if (starts.get(key)) starts.set(key, { ...start, problem: messageOf(error) });
  }
  awaited.delete(key);
}

/** Empties the form into a start, and gives that start's key. */
export function begin(client: Client, { text, images }: Draft, choices: Choices): string {
  const [key, start] = [newId(), { text, images, choices, at: Date.now() }];
  starts.set(key, start);
  forms.set(FORM, undefined);
  void run(client, key, start);
  return key;
}

/** Takes up the starts that a reload cut short, unless it cost them an image. */
export function resumeStarts(client: Client): void {
  for (const [key, start] of starts.all()) {
    if (start.problem !== undefined) continue;
    if (Date.now() - start.at < RESUME_WITHIN_MS && !start.lostImages) void run(client, key, start);
    else starts.set(key, { ...start, problem: "The page was closed while this started. It may be in the list." });
  }
}

/** Puts a start that failed back into the form. */
export function returnToForm(key: string): void {
  const start = starts.get(key);
  if (!start) return;
  changeForm((form) => ({ ...joined(start, form), choices: start.choices, problem: start.problem }));
  starts.set(key, undefined);
}
