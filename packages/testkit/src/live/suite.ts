import type { Capability, Session } from "@turnwise/core";
import { describe, expect, test } from "vitest";
import { startRig } from "../agents/rig.ts";
import type { AgentSetup } from "../agents/setup.ts";
import * as basics from "./basics.ts";
import * as commands from "./commands.ts";
import type { LiveOptions, ScenarioName } from "./options.ts";
import * as reports from "./reports.ts";
import * as sessionOptions from "./session-options.ts";
import { type Scenario, Stage } from "./stage.ts";

/** A scenario that takes longer fails with an account of how far it got, before vitest's own timeout. */
const SCENARIO_MS = 100_000;

interface Entry {
  run: Scenario;
  /** It runs only where the session declares this. */
  needs?: Capability;
  /** The agent must ask before it acts. */
  approvals?: boolean;
  /** Where the capability is not declared: a use of it, which must be refused. */
  misuse?: (stage: Stage) => Promise<unknown>;
}

function inSession(use: (session: Session) => Promise<unknown>): Entry["misuse"] {
  return async (stage) => use(await stage.open());
}

async function changeInput(stage: Stage): Promise<void> {
  const session = await stage.open();
  const { request, allow, turn } = await reports.askedToTouch(stage, session, "asked.txt");
  turn.catch(() => {});
  return session.answer(request.id, { optionId: allow, updatedInput: {} });
}

const BY_CAPABILITY: Partial<Record<Capability, Omit<Entry, "needs">>> = {
  model: { run: sessionOptions.model, misuse: (stage) => stage.open({ model: "any" }) },
  mode: { run: sessionOptions.mode, misuse: (stage) => stage.open({ mode: "any" }) },
  instructions: { run: sessionOptions.instructions, misuse: (stage) => stage.open({ instructions: "Be brief." }) },
  mcpServers: {
    run: sessionOptions.mcpServers,
    misuse: (stage) => stage.open({ mcpServers: { none: { command: process.execPath, args: ["--version"] } } }),
  },
  resume: { run: sessionOptions.resume, misuse: (stage) => stage.open({ resume: "any" }) },
  fork: { run: sessionOptions.fork, misuse: (stage) => stage.open({ resume: "any", fork: true }) },
  images: { run: commands.images, misuse: inSession((session) => session.prompt([commands.IMAGE])) },
  steer: { run: commands.steer, misuse: inSession((session) => session.steer("Turn left")) },
  interrupt: { run: commands.interrupt, misuse: inSession((session) => session.interrupt()) },
  updatedInput: { run: reports.updatedInput, approvals: true, misuse: changeInput },
  setOption: { run: commands.setOption, misuse: inSession((session) => session.setOption("model", "any")) },
  stop: { run: reports.stopSubagent, misuse: inSession((session) => session.stop("any")) },
  compact: { run: commands.compact, misuse: inSession((session) => session.compact()) },
  rewind: { run: commands.rewind, misuse: inSession((session) => session.rewind("any")) },
  listSessions: { run: commands.listSessions, misuse: inSession((session) => session.listAgentSessions()) },
  approvals: { run: reports.approvals, approvals: true },
  questions: { run: reports.questions },
  subagents: { run: reports.subagents },
  usage: { run: reports.usage },
};

const SCENARIOS: [string, Entry][] = [
  ["text", { run: basics.text }],
  ["shell", { run: basics.shell }],
  ["edit", { run: basics.edit }],
  ["model-error", { run: basics.modelError }],
  ["close", { run: basics.close }],
  ["kill", { run: basics.kill }],
  ...Object.entries(BY_CAPABILITY).map(([name, entry]): [string, Entry] => [
    name,
    { ...entry, needs: name as Capability },
  ]),
  ["interrupt-command", { run: commands.interruptCommand, needs: "interrupt" }],
  ["background-subagent", { run: reports.backgroundSubagent, needs: "subagents" }],
  ["stop-command", { run: commands.stopCommand, needs: "stop" }],
];

async function perform(setup: AgentSetup, options: LiveOptions, { run, approvals }: Entry): Promise<void> {
  const stage = new Stage(await startRig(setup, { approvals, dir: options.dir }), options);
  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`The scenario still ran after ${SCENARIO_MS / 1000} s.`)), SCENARIO_MS);
  });
  try {
    await Promise.race([run(stage).then(() => stage.finish()), overdue]);
  } catch (error) {
    if (error instanceof Error) error.message += `\n\n${stage.describe()}\n`;
    throw error;
  } finally {
    clearTimeout(timer);
    await stage.rig.close();
  }
}

/**
 * Adds the tests that drive a real agent through its adapter. Each capability that the session declares is exercised,
 * and each that it doesn't must be refused with `unsupported`. The commands need a POSIX shell.
 */
export function liveScenarios(setup: AgentSetup, options: LiveOptions = {}): void {
  const { skip = {}, ...limits } = options.limits ?? {};
  let declared: Promise<Capability[]> | undefined;

  async function probe(): Promise<Capability[]> {
    const rig = await startRig(setup, { approvals: true, dir: options.dir });
    try {
      return (await rig.open()).state.info.capabilities;
    } finally {
      await rig.close();
    }
  }

  describe(`live: ${setup.name}`, { timeout: 2 * SCENARIO_MS }, () => {
    for (const [limit, why] of Object.entries(limits)) test.skip(`limit ${limit}: ${why}`);
    for (const [name, entry] of SCENARIOS) {
      test(name, async (context) => {
        const { needs, misuse } = entry;
        const why = skip[name as ScenarioName];
        if (why !== undefined) context.skip(why);
        if (needs) declared ??= probe();
        const capabilities = needs && (await declared);
        if (!needs || capabilities?.includes(needs)) {
          if (name === "stop-command" && !setup.tools.backgroundShell) context.skip("no tools.backgroundShell");
          return perform(setup, options, entry);
        }
        if (!misuse || (needs === "updatedInput" && !capabilities?.includes("approvals"))) {
          return context.skip(`${needs} is not declared`);
        }
        const run: Scenario = (stage) => expect(misuse(stage)).rejects.toMatchObject({ code: "unsupported" });
        await perform(setup, options, { ...entry, run });
      });
    }
  });
}
