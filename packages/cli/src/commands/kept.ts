/** `run --detach`, `attach` and `stop`. */
import { type Adapter, type Request, SessionState, TurnwiseError } from "@turnwise/core";
import type { Store } from "@turnwise/core/store";
import type { KeptSession } from "@turnwise/keeper";
import { printAnswer } from "../drive.ts";
import { EXIT, exitCodeOfRun } from "../exit.ts";
import type { DriveFlags, SessionFlags, StoreFlags } from "../flags.ts";
import { type RunPrompt, readPrompt } from "../inputs.ts";
import { approvalsBy, keeperOf } from "../keeper.ts";
import { inTermsOfFlags } from "../session-options.ts";
import { abortable, aborted } from "../signals.ts";
import { findSession, withExistingStore, withStore } from "../store.ts";
import { Keyboard } from "../view/keyboard.ts";
import { isForPrograms, printFinal, printJson, type Watch, watch } from "../view/output.ts";
import { oneLine, printable } from "../view/text.ts";
import { printTree } from "../view/tree.ts";

const PAGE_SIZE = 1000;

/** Resolves once the prompt is stored, which is long before its turn ends. */
function queue(session: KeptSession, { parts, output }: RunPrompt): Promise<unknown> {
  return new Promise((resolve, reject) => {
    session.subscribe(({ type }) => type === "prompt.queued" && resolve(undefined));
    session.prompt(parts, { output }).then(resolve, reject);
  });
}

export function detach(adapter: Adapter, prompt: RunPrompt | undefined, flags: SessionFlags): Promise<number> {
  if (flags.store === false) throw new TurnwiseError("invalid_argument", "--detach needs a store.");
  return withStore(flags, async () => {
    const keeper = keeperOf({ store: flags.store, run: flags });
    const session = await abortable((signal) => keeper.open(adapter.name, { signal })).catch((error: unknown) => {
      throw error instanceof TurnwiseError ? new TurnwiseError(error.code, inTermsOfFlags(error.message)) : error;
    });
    try {
      if (prompt) await queue(session, prompt);
    } catch (error) {
      await session.close();
      throw error;
    }
    session.detach();
    const { id } = session;
    if (flags.json) printJson({ id });
    else process.stdout.write(`${id}\n`);
    const same = typeof flags.store === "string" ? " (with the same --store)" : "";
    process.stderr.write(`To follow it: turnwise attach ${id}${same}\n`);
    return EXIT.success;
  });
}

/** Until Ctrl-D, or Ctrl-C with no turn to interrupt. */
function converse(session: KeptSession, { screen, note }: Watch, leave: Promise<unknown>): Promise<unknown> {
  const tell = (error: Error): unknown =>
    error instanceof TurnwiseError && error.code === "aborted" ? 0 : note(`turnwise: ${oneLine(error.message, 500)}`);
  let keyboard: Keyboard | undefined;
  const typed = new Promise<void>((end) => {
    const isWorking = (): boolean => session.state.thread()?.turns.at(-1)?.status === "running";
    keyboard =
      screen &&
      new Keyboard(session, screen, {
        prompt: (text) => void session.prompt(text).catch(tell),
        interrupt: () => (isWorking() ? void session.interrupt().catch(tell) : end()),
        end,
      });
  });
  screen?.draw();
  return Promise.race([typed, leave]).finally(() => keyboard?.close());
}

/** Says whether it left before the work was done. */
async function follow(session: KeptSession, prompt: RunPrompt | undefined, flags: DriveFlags): Promise<boolean> {
  const { state } = session;
  const forPrograms = isForPrograms(flags);
  if (!forPrograms && !(process.stdout.isTTY && process.env.TERM !== "dumb")) printTree(state);
  const view = await watch(state, { events: forPrograms });
  const closed = new Promise((resolve) => session.subscribe(({ type }) => type === "session.closed" && resolve(false)));
  const tellWaiting = ({ kind, title, needsPerson }: Request): void => {
    if (kind === "approval" && (flags.approve === "deny" || (flags.approve === "allow" && !needsPerson))) return;
    view.note(`turnwise: waiting for an answer, which needs a terminal or --approve: ${oneLine(title)}`);
  };
  return abortable(async (signal) => {
    const leave = Promise.race([closed, aborted(signal).then(() => true)]);
    if (view.screen && process.stdin.isTTY && !forPrograms) {
      if (prompt) await queue(session, prompt);
      await converse(session, view, leave);
      return false;
    }
    state.requests.forEach(tellWaiting);
    session.subscribe((event) => event.type === "request.opened" && tellWaiting(event.request));
    if (prompt) await queue(session, prompt);
    return (await Promise.race([session.idle().then(() => false), leave])) === true;
  }).finally(() => view.close());
}

/** Prints the log from its start as it grows, and gives the way to finish. */
function printEvents(store: Store, id: string): () => Promise<void> {
  const controller = new AbortController();
  let seq = 0;
  const printing = (async () => {
    for await (const event of store.follow(id, { signal: controller.signal })) {
      printJson(event);
      seq = event.seq;
    }
  })().catch((error) => controller.signal.aborted || Promise.reject(error));
  return async () => {
    controller.abort();
    await printing;
    for await (const event of store.events(id, { after: seq })) printJson(event);
  };
}

export function attach(given: string, text: string | undefined, flags: StoreFlags & DriveFlags): Promise<number> {
  return withExistingStore(flags, async (store) => {
    const { id } = await findSession(store, given);
    const prompt = text === undefined ? undefined : await readPrompt(text, flags);
    const session = await keeperOf({ store: flags.store })
      .attach(id, { onApproval: approvalsBy(flags), pageSize: PAGE_SIZE })
      .catch(async (error) => {
        if (error?.code !== "not_found") throw error;
        const owner = (await store.get(id))?.owner;
        if (owner === undefined && !prompt) return undefined;
        const instead = owner === undefined ? "Use `turnwise resume`" : `${owner} does. Use \`turnwise show --follow\``;
        throw new TurnwiseError("not_found", `No keeper runs this session. ${instead}.`);
      });
    const endEvents = flags.events ? printEvents(store, id) : undefined;
    const leftEarly = session && (await follow(session, prompt, flags).finally(() => session.detach()));
    await endEvents?.();
    if (leftEarly) return EXIT.interrupted;

    // A session whose keeper has finished and left is shown as it ended.
    const isWhole = !session || flags.json;
    const state = isWhole ? new SessionState({ snapshot: await store.snapshot(id) }) : session.state;
    if (isWhole && !flags.print) printFinal(state, flags);
    else if (state.error) process.stderr.write(`turnwise: ${printable(state.error.message)}\n`);
    const last =
      state
        .thread()
        ?.turns.slice(-1)
        .filter(({ status }) => status !== "running") ?? [];
    if (flags.print) printAnswer(last, flags);
    return exitCodeOfRun(state, last);
  });
}

export function stop(given: string, flags: StoreFlags): Promise<number> {
  return withExistingStore(flags, async (store) => {
    const { id } = await findSession(store, given);
    await keeperOf({ store: flags.store }).stop(id);
    return EXIT.success;
  });
}
