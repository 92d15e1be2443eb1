import { CAPABILITIES, type Capability, type Session, type SessionInfo } from "@turnwise/core";
import { describe, expect, test } from "vitest";
import { startRig } from "../agents/rig.ts";
import type { AgentSetup } from "../agents/setup.ts";
import * as appTools from "./app-tools.ts";
import * as basics from "./basics.ts";
import * as budgets from "./budgets.ts";
import * as commands from "./commands.ts";
import { type LiveOptions, SCENARIO_NAMES, type ScenarioName } from "./options.ts";
import { output } from "./output.ts";
import * as policy from "./policy.ts";
import * as probing from "./probing.ts";
import * as reports from "./reports.ts";
import * as sessionOptions from "./session-options.ts";
import { type Scenario, Stage } from "./stage.ts";

/** A scenario that takes longer fails with an account of how far it got, before vitest's own timeout. */
const SCENARIO_MS = 100_000;

interface Entry {
  run: Scenario;
  /** It runs only where the session declares all of these. */
  needs?: Capability[];
  /** The agent must ask before it acts. */
  approvals?: boolean;
  /** The optional members of the set-up and the options without which it is skipped, by name. */
  uses?: (setup: AgentSetup, options: LiveOptions) => Record<string, unknown>;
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

const BY_CAPABILITY: Record<Capability, Entry> = {
  model: { run: sessionOptions.model, misuse: (stage) => stage.open({ model: "any" }) },
  mode: { run: sessionOptions.mode, misuse: (stage) => stage.open({ mode: "any" }) },
  instructions: { run: sessionOptions.instructions, misuse: (stage) => stage.open({ instructions: "Be brief." }) },
  mcpServers: {
    run: sessionOptions.mcpServers,
    misuse: (stage) => stage.open({ mcpServers: { none: { command: process.execPath, args: ["--version"] } } }),
  },
  resume: { run: sessionOptions.resume, misuse: (stage) => stage.open({ resume: "any" }) },
  fork: { run: sessionOptions.fork, misuse: (stage) => stage.open({ resume: "any", fork: true }) },
  settings: {
    run: sessionOptions.settings,
    uses: ({ runFromSettings }) => ({ runFromSettings }),
    misuse: (stage) => stage.open({ settings: "none" }),
  },
  reasoning: { run: sessionOptions.reasoning, misuse: (stage) => stage.open({ reasoning: true }) },
  literalPrompts: { run: sessionOptions.literalPrompts, misuse: (stage) => stage.open({ literalPrompts: true }) },
  tools: { run: appTools.tools, misuse: (stage) => stage.open({ tools: appTools.board().tools }) },
  images: { run: commands.images, misuse: inSession((session) => session.prompt([commands.IMAGE])) },
  steer: { run: commands.steer, misuse: inSession((session) => session.steer("Turn left")) },
  interrupt: { run: commands.interrupt, misuse: inSession((session) => session.interrupt()) },
  updatedInput: { run: reports.updatedInput, needs: ["approvals"], approvals: true, misuse: changeInput },
  denyMessage: { run: reports.denyMessage, needs: ["approvals"], approvals: true },
  setOption: { run: commands.setOption, misuse: inSession((session) => session.setOption("model", "any")) },
  stop: { run: reports.stopSubagent, misuse: inSession((session) => session.stop("any")) },
  compact: { run: commands.compact, misuse: inSession((session) => session.compact()) },
  rewind: { run: commands.rewind, misuse: inSession((session) => session.rewind("any")) },
  listSessions: { run: commands.listSessions, misuse: inSession((session) => session.listAgentSessions()) },
  approvals: { run: reports.approvals, approvals: true },
  questions: { run: reports.questions },
  subagents: { run: reports.subagents },
  usage: { run: reports.usage },
  cost: { run: reports.cost },
};

function scenariosFor(setup: AgentSetup): Record<ScenarioName, Entry> {
  return {
    text: { run: basics.text },
    shell: { run: basics.shell },
    edit: { run: basics.edit },
    "model-error": { run: basics.modelError },
    close: { run: basics.close },
    kill: { run: basics.kill },
    ...BY_CAPABILITY,
    "interrupt-command": { run: commands.interruptCommand, needs: ["interrupt"] },
    "background-subagent": { run: reports.backgroundSubagent, needs: ["subagents"] },
    "stop-command": {
      run: commands.stopCommand,
      needs: ["stop"],
      uses: ({ tools }) => ({ "tools.backgroundShell": tools.backgroundShell }),
    },
    "subagent-tools": {
      run: appTools.fromSubagent,
      needs: ["tools", "subagents"],
      uses: ({ tools }) => ({ "tools.subagent": tools.subagent }),
    },
    output: { run: output },
    policy: { run: policy.eachKind, needs: [], approvals: !setup.permissive },
    "policy-always-allow": { run: policy.afterAlwaysAllow, needs: [], approvals: true },
    "budget-tokens": { run: budgets.tokens, needs: ["usage", "interrupt"] },
    "budget-usd": { run: budgets.dollars, needs: ["usage", "interrupt"] },
    "budget-calls": { run: budgets.calls, needs: ["interrupt"] },
    "budget-time": { run: budgets.time, needs: ["interrupt"] },
    probe: { run: probing.loggedIn, needs: [] },
    "probe-logged-out": { run: probing.loggedOut, uses: ({ logOut }) => ({ logOut }) },
    reopen: { run: sessionOptions.reopen, needs: ["resume"], uses: (_, { openStore }) => ({ openStore }) },
    defaults: { run: basics.defaults, uses: ({ defaults }) => ({ defaults }) },
  };
}

async function perform(stage: Stage, run: Scenario): Promise<void> {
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
  const scenarios = scenariosFor(setup);
  let known: Promise<SessionInfo> | undefined;

  async function readInfo(): Promise<SessionInfo> {
    const rig = await startRig(setup, { approvals: true, dir: options.dir });
    try {
      return (await rig.open()).state.info;
    } finally {
      await rig.close();
    }
  }

  describe(`live: ${setup.name}`, { timeout: 2 * SCENARIO_MS }, () => {
    for (const [limit, why] of Object.entries(limits)) test.skip(`limit ${limit}: ${why}`);
    for (const name of options.only ?? SCENARIO_NAMES) {
      test(name, async (context) => {
        const { run, needs, approvals, uses, misuse } = scenarios[name];
        const why = skip[name];
        if (why !== undefined) context.skip(why);
        const own = CAPABILITIES.find((each) => each === name);
        if (own || needs) known ??= readInfo();
        const info = own || needs ? await known : undefined;
        const lacks = (capability: Capability): boolean => !info?.capabilities.includes(capability);
        const refused = own !== undefined && lacks(own);
        const missing = refused && !misuse ? own : needs?.find(lacks);
        if (missing) context.skip(`${missing} is not declared`);
        const absent = Object.entries(uses?.(setup, options) ?? {}).find(([, member]) => member === undefined);
        if (absent && !refused) context.skip(`no ${absent[0]}`);

        const used = name === "defaults" ? { ...setup, ...setup.defaults } : setup;
        const stage = new Stage(
          await startRig(used, { approvals, dir: options.dir, host: options.host }),
          used,
          options,
          info,
        );
        const refusal: Scenario = () => expect(misuse?.(stage)).rejects.toMatchObject({ code: "unsupported" });
        await perform(stage, refused ? refusal : run);
      });
    }
  });
}
