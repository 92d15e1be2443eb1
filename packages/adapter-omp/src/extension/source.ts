import { APP_SERVER, CHANNEL, CONTEXT_MESSAGE, DENIAL, type ExtensionConfig } from "./protocol.ts";

/**
 * The module that runs inside the agent. It is text, so that no app's bundler can rewrite it, and only passes things
 * on: what they mean is decided in `rpc/extension.ts`. The agent calls its default export again for each subagent, and
 * pi after each rewind.
 */
export function extensionSource(config: ExtensionConfig): string {
  const constants = { config, CHANNEL, CONTEXT_MESSAGE, APP_SERVER, DENIAL };
  return `const { ${Object.keys(constants).join(", ")} } = JSON.parse(${JSON.stringify(JSON.stringify(constants))});${BODY}`;
}

const BODY = String.raw`
import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";

// Where OMP finds settings, hooks, MCP servers and custom tools.
const OMP_SOURCES = ["native", "agent-plugins", "agents", "claude", "claude-plugins", "cline", "codex", "cursor",
  "gemini", "github", "mcp-json", "omp-plugins", "opencode", "ssh-json", "vscode", "windsurf"];
// These tools of OMP's act on nothing but the conversation, and a subagent can't end without the first.
const OMP_UNCHECKED = ["yield", "todo", "think", "ask"];

// The agent may load this module more than once.
const shared = (globalThis[Symbol.for(config.key)] ??= { loaded: false, ui: undefined, stopping: new Set() });

// Only the root has a user interface, so a subagent uses that.
const uiOf = (ctx) => (ctx.hasUI ? ctx.ui : shared.ui);
const tell = (ctx, message) => uiOf(ctx).setStatus(CHANNEL, JSON.stringify(message));

async function ask(ctx, message, signal = ctx.signal) {
  const answer = await uiOf(ctx).input(CHANNEL, JSON.stringify(message), { signal });
  return answer === undefined ? undefined : JSON.parse(answer);
}

function agentOf(api, ctx) {
  return api.pi.AgentRegistry.global().list().find(({ session }) => session?.sessionManager === ctx.sessionManager);
}

function callOf(api, ctx, toolCallId, toolName, input) {
  return { agent: ctx.hasUI ? undefined : agentOf(api, ctx).id, toolCallId, toolName, input };
}

function offerTools(api) {
  for (const { name, description, inputSchema } of config.tools) {
    api.registerTool({
      name, label: name, description, parameters: inputSchema, loadMode: "essential", approval: "read",
      async execute(id, input, signal, _onUpdate, ctx) {
        const result = await ask(ctx, { type: "call", ...callOf(api, ctx, id, name, input) }, signal);
        if (!result) throw new Error("Operation aborted");
        return { ...result, details: { server: APP_SERVER } };
      },
    });
  }
}

function freeze(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
}

// Both agents block a call whose handler throws.
function checkCalls(api) {
  api.on("tool_call", async ({ toolCallId, toolName, input }, ctx) => {
    const { session } = config.omp ? agentOf(api, ctx) : {};
    // A write to a device is a call of that tool, which comes here next.
    const device = toolName === "write" ? /^xd:\/\/([\w-]+)$/.exec(input.path)?.[1] : undefined;
    if (session && (OMP_UNCHECKED.includes(toolName) || (device && session.getToolByName(device)))) return undefined;
    const tool = session?.getToolByName(toolName);
    const verdict = await ask(ctx, {
      type: "check",
      ...callOf(api, ctx, toolCallId, toolName, input),
      exists: typeof input.path === "string" ? existsSync(resolve(ctx.cwd, input.path)) : undefined,
      paths: toolName === "edit" ? tool?.matcherPaths?.(input) : undefined,
      mcp: tool?.mcpServerName && { server: tool.mcpServerName, name: tool.mcpToolName },
    });
    if (!verdict) return { block: true, reason: "Operation aborted" };
    if (verdict.deny !== undefined) return { block: true, reason: DENIAL + verdict.deny };
    // What was allowed is what runs. In pi a later extension could edit the input, and in OMP the last answer counts.
    if (!config.omp) freeze(input);
    return {};
  });
}

// OMP has no events for a call that a script, a device or an advisor makes.
function reportInnerResults(api) {
  const outer = new Set();
  api.on("tool_execution_start", ({ toolCallId, toolName }) => void outer.add(toolCallId + " " + toolName));
  api.on("tool_result", ({ toolCallId, toolName, content, details, isError }, ctx) => {
    if (outer.delete(toolCallId + " " + toolName)) return;
    tell(ctx, { type: "result", ...callOf(api, ctx, toolCallId, toolName), content, details, isError });
  });
}

// OMP sends the model each file that a prompt names after an @, with no call.
function dropFileMentions({ agent }) {
  const prompt = agent.prompt.bind(agent);
  agent.prompt = (input, ...rest) =>
    prompt(Array.isArray(input) ? input.filter(({ role }) => role !== "fileMention") : input, ...rest);
}

function configureOmp({ pi: { settings } }) {
  // A subagent's handler would time out while a person decides.
  if (config.policy) settings.override("extensionHandlers.toolCallTimeoutMs", 2 ** 31 - 1);
  // An isolated subagent may start without this extension, and its changes are merged with no call.
  if (config.policy) settings.override("task.isolation.enabled", false);
  if (config.literalPrompts) settings.override("skills.enableSkillCommands", false);
  if (!config.noSettings) return;
  settings.override("disabledProviders", [...settings.get("disabledProviders"), ...OMP_SOURCES]);
  settings.override("lsp.enabled", false);
  settings.override("bash.patterns", []);
  settings.override("tools.approval", null);
}

function extendOmp(api) {
  if (config.policy || config.tools.length > 0) reportInnerResults(api);
  api.on("tool_approval_resolved", async ({ approved }, ctx) => {
    const content = approved || !ctx.hasUI ? undefined : await ask(ctx, { type: "denials" });
    if (!content) return;
    const message = { customType: CONTEXT_MESSAGE, content, display: false };
    await agentOf(api, ctx).session.sendCustomMessage(message, { deliverAs: "aside" });
  });
  // OMP would send it as the developer's words, and it quotes what tools have printed.
  api.on("context", ({ messages }) => {
    const asUser = ({ content, timestamp }) => ({ role: "user", content, timestamp, attribution: "agent" });
    return { messages: messages.map((each) => (each.customType === CONTEXT_MESSAGE ? asUser(each) : each)) };
  });
  api.on("agent_start", (_event, ctx) => {
    if (!ctx.hasUI && shared.stopping.has(agentOf(api, ctx).id)) ctx.abort();
  });
  api.on("agent_end", (_event, ctx) => {
    if (ctx.hasUI) shared.stopping.clear();
  });
}

const orders = {
  context(api, ctx, { text }) {
    // It is there already if the prompt that it came with was refused or rewound.
    if (ctx.sessionManager.getBranch().some(({ content }) => content === text)) return;
    const message = { customType: CONTEXT_MESSAGE, content: text, display: false };
    api.sendMessage(message, ctx.isIdle() ? {} : { deliverAs: "steer" });
  },
  // The rest are OMP's.
  async clear_queue(api, ctx, { interrupting }) {
    const { session } = agentOf(api, ctx);
    const cleared = [session.clearQueue()];
    // An aborted run puts back a steer that it had picked up.
    if (interrupting) await session.agent.waitForIdle().then(() => cleared.push(session.clearQueue()));
    const texts = (queue) => cleared.flatMap((each) => each[queue].map(({ text }) => text));
    return { steering: texts("steering"), followUp: texts("followUp") };
  },
  set_mode(api, _ctx, { mode }) {
    api.pi.settings.override("tools.approvalMode", mode);
  },
  stop(api, ctx, { name }) {
    const jobs = agentOf(api, ctx).session.asyncJobManager;
    const job = jobs?.getRunningJobs().find(({ id, agentId }) => (agentId ?? id) === name);
    if (job) return { cancelled: jobs.cancel(job.id) };
    // A subagent that its parent waits for is no job, and may have no session yet.
    shared.stopping.add(name);
    void api.pi.AgentRegistry.global().get(name)?.session?.abort({ reason: api.pi.USER_INTERRUPT_LABEL });
  },
};

export default function (api) {
  if (!shared.loaded) {
    shared.loaded = true;
    process.once("exit", () => rmSync(config.folder, { recursive: true, force: true }));
    if (config.omp) configureOmp(api);
  }
  offerTools(api);
  if (config.policy) checkCalls(api);
  if (config.omp) extendOmp(api);

  api.registerCommand(CHANNEL, {
    async handler(text, ctx) {
      if (!text.includes(config.key)) return;
      const order = JSON.parse(text);
      const response = { type: "response", id: order.id, command: order.type };
      try {
        tell(ctx, { ...response, success: true, data: await orders[order.type](api, ctx, order) });
      } catch (error) {
        tell(ctx, { ...response, success: false, error: String(error) });
      }
    },
  });

  api.on("session_start", async (_event, ctx) => {
    // A subagent's task is written by the model, which must not read files that way behind a policy.
    if (config.omp && (ctx.hasUI ? config.literalPrompts : config.policy)) dropFileMentions(agentOf(api, ctx).session);
    if (!ctx.hasUI) return;
    shared.ui = ctx.ui;
    // OMP read the repository's settings before their sources were turned off.
    if (config.omp && config.noSettings) await api.pi.settings.reloadFromDisk();
    tell(ctx, {
      type: "hello",
      key: config.key,
      home: homedir(),
      policy: config.policy,
      tools: config.tools.map(({ name }) => name),
      version: api.pi?.VERSION,
      mode: api.pi?.settings.get("tools.approvalMode"),
    });
  });
}
`;
