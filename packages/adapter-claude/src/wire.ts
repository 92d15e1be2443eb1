/** Claude Code's messages, as far as they are read. Stdout spells a field in snake case, a transcript in camel case. */
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";

const text = z.string().nullish();
const flag = z.boolean().nullish();
const count = z.number().nullish();

const tokens = z.looseObject({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  output_tokens_details: z.looseObject({ thinking_tokens: count }).nullish(),
});
export type Tokens = z.input<typeof tokens>;

const usage = tokens.extend({ iterations: z.array(tokens.extend({ type: text, model: text })).nullish() });
export type WireUsage = z.input<typeof usage>;
export const readUsage = wire(usage);

const block = z.looseObject({
  type: z.string(),
  text,
  thinking: text,
  id: text,
  name: text,
  tool_use_id: text,
  is_error: flag,
});
export type Block = z.input<typeof block>;

const message = z.looseObject({
  uuid: text,
  timestamp: text,
  parent_tool_use_id: text,
  agent_id: text,
  message: z.looseObject({
    id: text,
    model: text,
    content: z.union([z.string(), z.array(block)]),
    usage: usage.nullish(),
  }),
});
/** An `assistant` or `user` line, from stdout or a transcript. */
export type Message = z.input<typeof message>;
export const readMessage = wire(message);

export const readLifecycle = wire(z.looseObject({ command_uuid: z.string(), state: z.string(), session_id: text }));

const init = z.looseObject({
  session_id: text,
  cwd: text,
  original_cwd: text,
  model: text,
  permissionMode: text,
  claude_code_version: text,
  slash_commands: z.array(z.string()).nullish(),
  mcp_servers: z.array(z.looseObject({ name: z.string(), status: z.string() })).nullish(),
  memory_paths: z.looseObject({ auto: text }).nullish(),
});
export type Init = z.input<typeof init>;
export const readInit = wire(init);

const modelTokens = z.looseObject({
  inputTokens: count,
  outputTokens: count,
  cacheReadInputTokens: count,
  cacheCreationInputTokens: count,
});

const result = z.looseObject({
  subtype: text,
  is_error: flag,
  terminal_reason: text,
  stop_reason: text,
  result: text,
  errors: z.array(z.string()).nullish(),
  api_error_status: count,
  user_message_uuids: z.array(z.string()).nullish(),
  total_cost_usd: count,
  usage: usage.nullish(),
  modelUsage: z.record(z.string(), z.looseObject({ contextWindow: count })).nullish(),
  model_usage_since_last_result: z.record(z.string(), modelTokens).nullish(),
});
export type Result = z.input<typeof result>;
export const readResult = wire(result);

const task = z.looseObject({
  task_id: z.string(),
  run_id: text,
  uuid: text,
  written_at: text,
  tool_use_id: text,
  parent_task_id: text,
  task_type: text,
  description: text,
  subagent_type: text,
  prompt: text,
  is_backgrounded: flag,
  ambient: flag,
  patch: z.looseObject({ status: text, is_backgrounded: flag, end_time: count, error: text }).nullish(),
  status: text,
  summary: text,
  output_file: text,
  report_message_uuids: z.array(z.string()).nullish(),
  handback_report: z.looseObject({ text }).nullish(),
  workflow_progress: z
    .array(z.looseObject({ agentId: text, label: text, state: text, promptPreview: text, resultPreview: text }))
    .nullish(),
});
/** `task_started`, `task_progress`, `task_updated` or `task_notification`. */
export type TaskLine = z.input<typeof task>;
export const readTask = wire(task);

export const readTaskList = wire(z.looseObject({ tasks: z.array(z.looseObject({ task_id: z.string() })) }));
export const readTaskOutput = wire(z.looseObject({ output: z.string(), truncated: flag }));

const requestId = z.union([z.string(), z.number()]);
export const readRequestId = wire(z.looseObject({ request_id: requestId }));
export const readControlRequest = wire(
  z.looseObject({ request_id: requestId, request: z.looseObject({ subtype: z.string() }) }),
);
export const readControlResponse = wire(
  z.looseObject({
    response: z.looseObject({
      subtype: z.string(),
      request_id: requestId,
      response: z.looseObject({}).nullish(),
      error: text,
      error_code: text,
    }),
  }),
);

const permissionUpdate = z.looseObject({
  type: z.string(),
  mode: text,
  destination: text,
  directories: z.array(z.string()).nullish(),
  rules: z.array(z.looseObject({ toolName: z.string(), ruleContent: text })).nullish(),
});
export type PermissionUpdate = z.input<typeof permissionUpdate>;

const permission = z.looseObject({
  tool_name: z.string(),
  display_name: text,
  title: text,
  mcp_server: z.looseObject({ name: text, source: text }).nullish(),
  input: z.looseObject({}),
  tool_use_id: text,
  agent_id: text,
  permission_suggestions: z.array(permissionUpdate).nullish(),
});
export type Permission = z.input<typeof permission>;
export const readPermission = wire(permission);

export const readToolHook = wire(
  z.looseObject({
    input: z.looseObject({
      tool_name: z.string(),
      tool_input: z.looseObject({}),
      tool_use_id: z.string(),
      agent_id: text,
      cwd: text,
      permission_mode: text,
    }),
  }),
);

export const readQuestions = wire(
  z.looseObject({
    questions: z.array(
      z.looseObject({
        question: z.string(),
        header: text,
        multiSelect: flag,
        options: z.array(z.looseObject({ label: z.string(), description: text })).nullish(),
      }),
    ),
  }),
);

export const readElicitation = wire(
  z.looseObject({
    mcp_server_name: z.string(),
    message: z.string(),
    url: text,
    requested_schema: z.looseObject({}).nullish(),
  }),
);

const handshake = z.looseObject({
  claude_code_version: text,
  current_permission_mode: text,
  capabilities: z.array(z.string()).nullish(),
  hooks_applied: flag,
  account: z
    .looseObject({ tokenSource: text, apiKeySource: text, apiProvider: text, subscriptionType: text })
    .nullish(),
  commands: z.array(z.looseObject({ name: z.string(), description: text, argumentHint: text })).nullish(),
  models: z
    .array(
      z.looseObject({
        value: z.string(),
        displayName: text,
        description: text,
        supportedEffortLevels: z.array(z.string()).nullish(),
      }),
    )
    .nullish(),
});
export type Handshake = z.input<typeof handshake>;
export const readHandshake = wire(handshake);

const window = z.looseObject({ status: text, utilization: count, resetsAt: count });
/** One rate limit. `utilization` is a fraction, and `resetsAt` is in seconds. */
export type RateWindow = z.input<typeof window>;
export const readRateLimit = wire(
  z.looseObject({
    rate_limit_info: window.extend({
      rateLimitType: text,
      unifiedWindows: z.record(z.string(), window.nullish()).nullish(),
    }),
  }),
);

export const hunksSchema = z.array(
  z.looseObject({
    oldStart: z.number(),
    oldLines: z.number(),
    newStart: z.number(),
    newLines: z.number(),
    lines: z.array(z.string()),
  }),
);
