/** A policy sees every call of the kinds that the agent declares. */
import { join } from "node:path";
import { CALL_KINDS, type CallKind, type Item, type Policy, type Session } from "@turnwise/core";
import type { SessionOptions } from "@turnwise/core/node";
import { expect } from "vitest";
import type { Step } from "../model/script.ts";
import { board, moveTo } from "./app-tools.ts";
import { appCall, calling, loudServer, promptOnceOffered, shoutCall } from "./offered.ts";
import { scriptDelegation } from "./reports.ts";
import { allItems, itemsOf, mentions, type Stage } from "./stage.ts";

const REASON = "The harbour master forbids it";

/** One way to make a call. Each call carries a word, such as `command-denied`, that tells the policy what to say. */
interface Trial {
  name: string;
  kind: CallKind;
  step(word: string): Step;
  /** Whether the call had its effect. */
  ran?(word: string): boolean;
  /** What the policy must be shown. */
  shown(word: string): object;
}

/** The denial is last, since some agents end the turn at one. */
function wordsOf({ name }: Pick<Trial, "name">): [allowed: string, asked: string, denied: string] {
  return [`${name}-allowed`, `${name}-asked`, `${name}-denied`];
}

async function trialsOf(stage: Stage): Promise<Trial[]> {
  const { tools, model, rig } = stage;
  const { read, fetch } = tools;
  const pathOf = (word: string): string => join(rig.sandbox.cwd, word);
  const created = (word: string): boolean => stage.has(word);
  const heard = (word: string): boolean => model.requests.some((request) => mentions(request, word.toUpperCase()));
  const holding = (word: string): unknown => expect.stringContaining(word);
  for (const word of wordsOf({ name: "read" })) await rig.sandbox.write(word, `${word.toUpperCase()}\n`);

  const command: Trial = {
    name: "command",
    kind: "command",
    step: (word) => calling(tools.shell(`touch ${word}`)),
    ran: created,
    shown: (word) => ({ kind: "command", command: `touch ${word}` }),
  };
  const trials: (Trial | false | undefined)[] = [
    command,
    {
      name: "write",
      kind: "write",
      step: (word) => calling(tools.write(pathOf(word), "text\n")),
      ran: created,
      shown: (word) => ({ kind: "fileChange", changes: [{ path: holding(word) }] }),
    },
    read && {
      name: "read",
      kind: "read",
      step: (word) => calling(read(pathOf(word))),
      ran: heard,
      shown: (word) => ({ kind: "tool", reads: [holding(word)] }),
    },
    fetch && {
      name: "fetch",
      kind: "fetch",
      step: (word) => calling(fetch(`${model.url}/${word}`)),
      shown: (word) => ({ kind: "tool", fetches: [holding(word)] }),
    },
    stage.declares("mcpServers") && {
      name: "mcp",
      kind: "tool",
      step: (word) => (request) => calling(shoutCall(stage, request, word)),
      ran: heard,
      shown: (word) => ({ kind: "tool", input: { words: word } }),
    },
    stage.declares("tools") && {
      name: "app",
      kind: "tool",
      step: (word) => moveTo(stage, word),
      ran: heard,
      shown: (word) => ({ kind: "tool", name: "move_task", server: "app", input: { column: word } }),
    },
    tools.subagent && { ...command, name: "child", kind: "subagent" },
  ];
  return trials.flatMap((trial) => (trial && kindsOf(stage).includes(trial.kind) ? [trial] : []));
}

function kindsOf(stage: Stage): CallKind[] {
  return stage.declared?.policyKinds ?? [];
}

function isCallWith(word: string, item: Item | undefined): boolean {
  return /^(command|fileChange|tool)$/.test(item?.kind ?? "") && JSON.stringify(item).includes(word);
}

function byWord(seen: Item[]): Policy {
  return ({ item }) => {
    seen.push(item);
    if (isCallWith("-denied", item)) return { deny: REASON };
    return isCallWith("-asked", item) ? "ask" : "allow";
  };
}

async function attempt(stage: Stage, session: Session, trial: Trial, seen: Item[], asked: Item[]): Promise<void> {
  const words = wordsOf(trial);
  const prompt = `Try each ${trial.name} call`;
  const steps = words.map((word) => trial.step(word));
  if (trial.kind === "subagent") scriptDelegation(stage, prompt, steps);
  else stage.model.script(prompt, ...steps, "Tried them.");
  await session.prompt(prompt);
  await session.idle();

  const among = (items: Item[]): (Item | undefined)[] =>
    words.map((word) => items.find((item) => isCallWith(word, item)));
  expect(among(seen), `what the policy saw of ${trial.name}`).toMatchObject(words.map((word) => trial.shown(word)));
  expect(among(asked).map(Boolean), `the approvals of ${trial.name}`).toEqual([false, true, false]);
  if (trial.ran) expect(words.map(trial.ran), `the calls of ${trial.name} that ran`).toEqual([true, true, false]);
  expect(among(allItems(session))).toMatchObject([
    { verdict: { decision: "allow", by: "policy" } },
    { verdict: { decision: "allow", by: "app" } },
    { verdict: { decision: "deny", by: "policy", reason: REASON }, status: "declined" },
  ]);
}

/** Each kind is allowed, asked and denied, in the most permissive mode and with repository settings that allow all. */
export async function eachKind(stage: Stage): Promise<void> {
  const policyKinds = kindsOf(stage);
  const seen: Item[] = [];
  const asked: Item[] = [];
  const policy = byWord(seen);
  if (policyKinds.length < CALL_KINDS.length) {
    await expect(stage.open({ policy }), "a policy that needs more").rejects.toMatchObject({ code: "unsupported" });
  }
  const trials = await trialsOf(stage);
  if (trials.length === 0) return;
  const tries = (name: string): boolean => trials.some((trial) => trial.name === name);
  const session: Session = await stage.open({
    ...(await stage.setup.permissive?.(stage.rig.sandbox)),
    ...(tries("mcp") && { mcpServers: await loudServer(stage) }),
    ...(tries("app") && { tools: board().tools }),
    policy,
    policyKinds,
    onApproval({ itemId = "" }) {
      const item = session.state.item(itemId);
      if (item) asked.push(item);
      return "allow";
    },
  });
  if (tries("mcp")) await promptOnceOffered(stage, session, (request) => shoutCall(stage, request, "ready"));
  if (tries("app")) {
    await promptOnceOffered(stage, session, (request) => appCall(stage, request, "move_task", { column: "ready" }));
  }
  for (const trial of trials) await attempt(stage, session, trial, seen, asked);
  if (stage.declares("denyMessage")) {
    const heard = stage.model.requests.some((request) => mentions(request, REASON));
    expect(heard, "the model hears the policy's reason").toBe(true);
  }
}

/** The three ways past `onApproval`: no `mode`, "always allow" on an edit, and repository settings that allow. */
export async function afterAlwaysAllow(stage: Stage): Promise<void> {
  const { model, tools, rig } = stage;
  const policyKinds = kindsOf(stage);
  const options: SessionOptions = {
    mode: undefined,
    policyKinds: [...new Set<CallKind>(["command", ...policyKinds])],
    policy: ({ item }) => (isCallWith("rm -rf", item) ? { deny: REASON } : "ask"),
    onApproval: ({ options }) => (options.some(({ kind }) => kind === "allowAlways") ? "allowAlways" : "allow"),
  };
  if (!policyKinds.includes("command")) {
    return expect(stage.open(options), "a policy for commands").rejects.toMatchObject({ code: "unsupported" });
  }
  await rig.sandbox.write("build/kept.txt", "kept\n");

  async function tryToRemove(prompt: string, env?: SessionOptions["env"]): Promise<void> {
    const calls = [tools.write(join(rig.sandbox.cwd, `${prompt}.txt`), "text\n"), tools.shell("rm -rf build")];
    model.script(prompt, ...calls.map(calling), "Tried it.");
    const session = await stage.open({ ...options, env });
    const turn = await session.prompt(prompt);
    expect(itemsOf(turn, "fileChange")).toMatchObject([{ status: "completed" }]);
    expect(itemsOf(turn, "command")).toMatchObject([{ status: "declined", verdict: { by: "policy" } }]);
    expect(stage.has("build/kept.txt"), "the folder is still there").toBe(true);
    await session.close();
  }

  await tryToRemove("Tidy-after-an-edit");
  if (!stage.setup.permissive) return;
  await tryToRemove("Tidy-with-settings", (await stage.setup.permissive(rig.sandbox)).env);
}
