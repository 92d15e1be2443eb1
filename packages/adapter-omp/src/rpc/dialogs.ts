import { type Question, type RequestOption, TurnwiseError } from "@turnwise/core";
import { type CommandOf, type DecoderContext, type FactOf, stringOf, wire } from "@turnwise/core/adapter";
import { OpenRequests } from "@turnwise/core/kit";
import * as z from "zod";
import type { Conversation } from "../conversation/conversation.ts";
import type { Call } from "../conversation/scope.ts";
import { type Fields, recordsOf, wordOf, wordsOf } from "../wire.ts";

const readDialog = wire(
  z.object({
    id: z.string(),
    method: z.enum(["select", "confirm", "input", "editor"]),
    title: z.string(),
    message: z.string().optional(),
    placeholder: z.string().optional(),
    prefill: z.string().optional(),
    options: z.array(z.string()).optional(),
    optionDetails: z.array(z.object({ description: z.string().optional() })).optional(),
    timeout: z.number().optional(),
  }),
);
type Dialog = ReturnType<typeof readDialog>;

type Request = Omit<FactOf<"request">, "type" | "id">;

interface Open {
  dialog: Dialog;
  kind: "approval" | "confirm" | "question";
  /** When the agent stops waiting, which it does without a word. */
  deadline: number;
}

const ALLOW_OR_DENY: RequestOption[] = [
  { id: "allow", kind: "allow", label: "Approve" },
  { id: "deny", kind: "deny", label: "Deny" },
];
const ANSWER_OR_DISMISS: RequestOption[] = [
  { id: "answer", kind: "answer", label: "Answer" },
  { id: "dismiss", kind: "deny", label: "Dismiss" },
];

/** In an approval, what the model's provider wants a person to confirm. */
const SAFETY_CHECKS = "\nProvider safety checks:\n";

// The entries that OMP's `ask` tool adds to a question's own.
const OTHER = "Other (type your own)";
const DONE = "Done selecting";
const RECOMMENDED = / \(Recommended\)$/;

/** Approvals and questions, which both agents send as dialogs for an extension's user interface. */
export class Dialogs {
  /** A policy decides each call before OMP would ask about it. */
  hasPolicy = false;
  /** Why the app has denied OMP's approvals, in words for the model. The extension fetches them. */
  readonly denials: string[] = [];
  readonly #conversation: Conversation;
  readonly #context: DecoderContext;
  readonly #open: OpenRequests<Open>;
  /** Whether an open dialog may have a deadline. */
  #timed = false;
  /**
   * The rest of an answer. `ask` takes several choices, or typed text, through one dialog after another. Our first
   * response lists the later values as `rest`, so that a replay too knows that those dialogs are no new questions.
   */
  #rest: { question: string; values: string[] } | undefined;

  constructor(conversation: Conversation, context: DecoderContext) {
    this.#conversation = conversation;
    this.#context = context;
    this.#open = new OpenRequests(context);
  }

  /** An `extension_ui_request` that waits for a response. One that can't be read is cancelled. */
  ask(frame: Fields, now: number): void {
    let dialog: Dialog;
    try {
      dialog = readDialog(frame);
    } catch (error) {
      this.#respond(wordOf(frame.id), { cancelled: true });
      throw error;
    }
    if (this.#continue(dialog)) return;
    const { id, method, title, message: detail, timeout } = dialog;
    const open = (kind: Open["kind"], request: Request): void =>
      this.#open.open(id, { id, ...request }, { dialog, kind, deadline: now + (timeout || Infinity) });
    this.#timed ||= Boolean(timeout);
    const tool = dialog.options?.join() === "Approve,Deny" ? /^Allow tool: (.*)/.exec(title)?.[1] : undefined;
    if (tool === undefined) {
      if (method === "confirm") open("confirm", { kind: "approval", title, detail, options: ALLOW_OR_DENY });
      else open("question", this.#question(dialog));
    } else if (this.hasPolicy && !title.includes(SAFETY_CHECKS)) this.#respond(id, { value: "Approve" });
    else open("approval", this.#approval(dialog, tool));
  }

  /** The host wrote an `extension_ui_response`. The agent ignores its `rest` and `reason`, which are there for a replay. */
  responded(response: Fields): void {
    const open = this.#open.get(response.id);
    if (!open) return;
    const question = open.fact.questions?.[0];
    const values = wordsOf(response.rest);
    if (question && values.length > 0) this.#rest = { question: question.text, values };
    const allowed = response.value === "Approve" || response.confirmed === true;
    const given = question ? "answered" : allowed ? "allowed" : "denied";
    const dismissed = this.#conversation.aborted ? "cancelled" : "denied";
    this.#open.end(response.id, response.cancelled ? dismissed : given, { message: stringOf(response.reason) });
  }

  /** The agent no longer waits for this one. */
  withdrawn(id: unknown): void {
    this.#open.end(id, "cancelled");
  }

  expire(now: number): void {
    if (this.#timed) for (const { wireId, ask } of this.#open.all()) if (now >= ask.deadline) this.withdrawn(wireId);
  }

  /** An abort waits for a dialog that an extension opened without a signal. */
  cancelAll(): void {
    for (const { fact, answered } of this.#open.all()) if (!answered) this.#respond(fact.id, { cancelled: true });
  }

  answer({ request: id, option, answers, message }: CommandOf<"answer">): void {
    this.#open.answer(id, ({ fact, ask: { kind, dialog } }) => {
      const allow = option.kind === "allow";
      const reason = option.kind === "deny" ? message : undefined;
      const question = fact.questions?.[0];
      if (kind === "approval" && reason)
        this.denials.push(`The user denied the call (${fact.title}), and said: ${reason}`);
      if (kind === "approval") this.#respond(id, { value: allow ? "Approve" : "Deny", reason });
      else if (kind === "confirm") this.#respond(id, { confirmed: allow, reason });
      else if (option.kind !== "answer" || !question) this.#respond(id, { cancelled: true, reason });
      else {
        const given = new Map(Object.entries(answers ?? {})).get(question.id) ?? [];
        const [value, ...rest] = stepsOf(dialog, question, given);
        if (value === undefined) throw new TurnwiseError("invalid_argument", `"${question.id}" needs an answer`);
        this.#respond(id, rest.length > 0 ? { value, rest } : { value });
      }
    });
  }

  /** An approval names no call, so it is matched to the first waiting one that its text fits. */
  #approval({ title: text }: Dialog, tool: string): Request {
    const { calls } = this.#conversation.root;
    const candidates = calls.waiting().filter(([, call]) => call.name === tool && !call.asked);
    const [callId, call] = candidates.find(([, each]) => fits(each, text)) ?? candidates[0] ?? [];
    if (call) call.asked = true;
    const subject = stringOf(call?.args.command) ?? call?.changes?.map(({ path }) => path).join(", ");
    const detail = [text.split("\n").slice(1).join("\n"), calls.previews.get(callId ?? "")]
      .filter(Boolean)
      .join("\n\n");
    const fields = { title: subject || tool, detail: detail || undefined, item: call?.item, input: call?.args };
    const needsPerson = text.includes(SAFETY_CHECKS) || undefined;
    return { kind: "approval", ...fields, needsPerson, options: ALLOW_OR_DENY };
  }

  #question({ method, title, options = [], optionDetails, placeholder, prefill }: Dialog): Request {
    const [call, asked] = this.#askedBy(title) ?? [];
    const own = options.includes(OTHER);
    const question: Question = {
      id: stringOf(asked?.id) ?? "answer",
      text: stringOf(asked?.question) ?? title,
      header: stringOf(asked?.header),
      choices: options
        .map((label, index) => ({
          label: own ? label.replace(RECOMMENDED, "") : label,
          description: optionDetails?.[index]?.description,
        }))
        .filter(({ label }) => label !== OTHER),
      multiple: asked?.multi === true && method === "select",
      freeText: own || method !== "select",
    };
    const fields = { title: question.text, detail: prefill || placeholder, item: call?.item, questions: [question] };
    return { kind: "question", ...fields, options: ANSWER_OR_DISMISS };
  }

  /** The `ask` call and the question in it that a dialog shows. One of several has its number after its text. */
  #askedBy(title: string): [Call, Fields] | undefined {
    const [, text, number] = /^(?:\(\d+ selected\) )?(.*?)(?: \((\d+)\/\d+\))?$/s.exec(title) ?? [];
    for (const [, call] of this.#conversation.root.calls.waiting()) {
      const questions = call.name === "ask" ? recordsOf(call.args.questions) : [];
      const asked = [questions[Number(number) - 1], ...questions].find(
        (each) => each && (each.question === text || each.question === title),
      );
      if (asked) return [call, asked];
    }
    return undefined;
  }

  #continue({ id, method, title, options }: Dialog): boolean {
    const rest = this.#rest;
    if (!rest || (method !== "editor" && !title.includes(rest.question))) return false;
    const value = rest.values.shift();
    if (rest.values.length === 0) this.#rest = undefined;
    // The entry that ends a multiple choice begins with the theme's tick.
    const done = value === DONE ? options?.findLast((label) => label.endsWith(` ${DONE}`)) : undefined;
    this.#respond(id, { value: done ?? value });
    return true;
  }

  #respond(id: string, fields: Fields): void {
    this.#context.write(JSON.stringify({ type: "extension_ui_response", id, ...fields }));
  }
}

function fits({ args, changes }: Call, text: string): boolean {
  if (typeof args.command === "string") return text.endsWith(`\nCommand: ${args.command}`);
  return changes?.some(({ path }) => `${text}\n`.includes(`: ${path}\n`)) ?? false;
}

/** The values that give an answer, one for each dialog that it takes. */
function stepsOf({ title, options = [] }: Dialog, question: Question, given: string[]): string[] {
  if (!options.includes(OTHER)) return given.slice(0, 1);
  const labels = new Map(question.choices.map(({ label }, index) => [label, options[index] ?? label]));
  const chosen = [...new Set(given)].flatMap((each) => labels.get(each) ?? []);
  // Typed text replaces what was ticked. Among several questions it is also the only way to end a multiple choice.
  const typed = given.some((each) => !labels.has(each)) || (question.multiple && title !== question.text);
  if (typed) return [OTHER, given.join(", ")];
  return question.multiple ? [...chosen, DONE] : chosen.slice(0, 1);
}
