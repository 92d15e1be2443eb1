/** A call of one of the agent's tools. */
export interface ToolCall {
  name: string;
  /** The arguments. On the Responses API, a string is the input of a freeform tool. */
  input: unknown;
  /** The Responses API's tool namespace, which Codex needs for its agent and MCP tools. */
  namespace?: string;
  /** The default is a fresh id. */
  id?: string;
}

/** A point at which a reply waits for the test. One that is never opened stalls the reply for good. */
export interface Gate {
  /** Resolves when a reply first waits here. */
  readonly reached: Promise<void>;
  /** Lets every reply through, now and later. */
  open(): void;
  /** Waits here. The scripted model calls it. */
  pass(): Promise<void>;
}

/** What the model answers to one request. The parts are sent in the order in which they are listed here. */
export interface Reply {
  /** Waits this many milliseconds, or at this gate, before the first byte. */
  before?: number | Gate;
  /** Fails with an HTTP error. Agents retry, so it stays the script's next step for `times` requests, or for ever. */
  error?: {
    status: number;
    message: string;
    times?: number;
    /** Such as `retry-after`. */
    headers?: Record<string, string>;
    /** The whole body, in place of the API's usual one around `message`. */
    body?: object;
  };
  /** A list is streamed chunk by chunk. */
  reasoning?: string | string[];
  /** A list is streamed chunk by chunk. */
  text?: string | string[];
  /** Waits in mid-stream, after the text's last chunk. */
  hold?: number | Gate;
  calls?: ToolCall[];
  /** `inputTokens` includes the cached ones. The default is 100 in and 10 out. */
  usage?: { inputTokens: number; outputTokens: number; cacheReadTokens?: number };
  /** The pause after each chunk of text or reasoning, in milliseconds. */
  chunkMs?: number;
}

/** One message of a conversation, whichever API carried it. */
export interface ModelMessage {
  /** `tool` is a tool's result. */
  role: "user" | "assistant" | "tool";
  text: string;
  /** The message's images, as base64. */
  images: string[];
}

/** A request that an agent sent to the scripted model. */
export interface ModelRequest {
  api: "anthropic" | "openai-chat" | "openai-responses" | "gemini";
  model: string;
  stream: boolean;
  /** The system prompt, with any system or developer messages. */
  system: string;
  messages: ModelMessage[];
  /** The tools that the agent offers. */
  tools: { name: string; namespace?: string }[];
  headers: Record<string, string | string[] | undefined>;
  /** The request's JSON, as it came. */
  body: Record<string, unknown>;
  /** It is the agent's own housekeeping, such as a title or a probe, and took no step of a script. */
  side: boolean;
  /** The words of the script that answered it. */
  script?: string;
}

/** One answer in a script: a text, a reply, or a function of the request that gives either. */
export type Step = string | Reply | ((request: ModelRequest) => string | Reply | Promise<string | Reply>);

/** The reply to a request that no script has a step for. */
export const END_OF_SCRIPT = "(The scripted model has nothing more to say.)";

/** Makes a closed {@link Gate}. */
export function gate(): Gate {
  let arrive = (): void => {};
  let open = (): void => {};
  const reached = new Promise<void>((resolve) => {
    arrive = resolve;
  });
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return {
    reached,
    open,
    pass() {
      arrive();
      return opened;
    },
  };
}

export function replyOf(answer: string | Reply): Reply {
  return typeof answer === "string" ? { text: answer } : answer;
}

/** Every script of one model, and which of them a request belongs to. */
export class Scripts {
  readonly #steps = new Map<string, Step[]>();

  add(words: string, steps: Step[]): void {
    this.#steps.set(words, [...(this.#steps.get(words) ?? []), ...steps]);
  }

  /** The words that end latest in the request's user text. Of two that end together, the longer. */
  route({ messages }: ModelRequest): string | undefined {
    const said = messages.flatMap(({ role, text }) => (role === "user" ? [text] : [])).join("\n");
    let best: { words: string; end: number } | undefined;
    for (const words of this.#steps.keys()) {
      const start = words === "" ? 0 : said.lastIndexOf(words);
      const end = start + words.length;
      if (start < 0) continue;
      if (!best || end > best.end || (end === best.end && words.length > best.words.length)) best = { words, end };
    }
    return best?.words;
  }

  async next(request: ModelRequest): Promise<Reply> {
    const steps = request.script === undefined ? [] : (this.#steps.get(request.script) ?? []);
    const step = steps.shift() ?? END_OF_SCRIPT;
    const reply = replyOf(typeof step === "function" ? await step(request) : step);
    if (reply.error) {
      const times = (reply.error.times ?? Number.POSITIVE_INFINITY) - 1;
      if (times > 0) steps.unshift({ ...reply, error: { ...reply.error, times } });
    }
    return reply;
  }
}
