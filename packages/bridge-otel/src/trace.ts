import {
  type Attributes,
  type Context,
  context,
  type HrTime,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import {
  type Failure,
  type Item,
  type ItemOf,
  ROOT_THREAD,
  type SessionEvent,
  type SessionSource,
  type SessionState,
} from "@turnwise/core";
import {
  type Call,
  callAttributes,
  callContent,
  isCall,
  type TurnFields,
  toolNameOf,
  turnAttributes,
  turnContent,
} from "./attributes.ts";
import { Delay } from "./delay.ts";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Options of {@link traceSession}. */
export interface TraceOptions {
  /** The default comes from the global tracer provider. */
  tracer?: Tracer;
  /** Gives the parent of each root turn, as that starts. The default is the context that is active at this call. */
  parent?: () => Context;
  /** Records prompts, replies, arguments, output and error messages. They are left out by default. */
  content?: boolean;
  /** Set on every span, over the bridge's own. */
  attributes?: Attributes;
  /** How long an ended span waits for late news, such as its usage. Its end time stays true. The default is 2000. */
  settleMs?: number;
}

/** A span that has not been handed to the SDK yet, with the last that is known of its subject, which a rewind removes. */
type Open = OpenTurn | OpenCall;
type OpenTurn = { span: Span; turn: TurnFields; threadId: string };
type OpenCall = { span: Span; call: Call; threadId: string };

/** The SDK takes a small number for a time since the process began. */
function timeOf(ms: number): HrTime {
  return [Math.floor(ms / 1000), Math.round((ms % 1000) * 1e6)];
}

class SessionTracer {
  readonly #tracer: Tracer;
  readonly #parent: () => Context;
  readonly #ended: Delay<Open>;
  readonly #turns = new Map<string, OpenTurn>();
  readonly #calls = new Map<string, OpenCall>();
  /** The context of each turn. It outlasts the span, for a straggler or a subagent that runs again. */
  readonly #contexts = new Map<string, Context>();
  /** By child thread, its subagent and the turn that started it. */
  readonly #subagents = new Map<string, { item: ItemOf<"subagent">; turnId: string }>();
  /** The latest turn of each thread. */
  readonly #lastTurns = new Map<string, string>();
  readonly #requests = new Map<string, Span | undefined>();
  #now = 0;

  constructor(
    private readonly state: SessionState,
    private readonly options: TraceOptions,
  ) {
    const active = context.active();
    this.#tracer = options.tracer ?? trace.getTracer("@turnwise/bridge-otel");
    this.#parent = options.parent ?? (() => active);
    this.#ended = new Delay(Math.min(options.settleMs ?? 2000, LONGEST_TIMER_MS), (open) => this.#end(open));
  }

  /** Starts spans for what runs, and ends those whose end no event announced. */
  catchUp(): void {
    for (const { id: threadId, turns } of this.state.snapshot().threads) {
      for (const { items, ...turn } of turns) {
        const open = this.#turns.get(turn.id);
        if (open?.turn.status === "running" && turn.status !== "running") this.#ended.add(open);
        if (open) open.turn = turn;
        else if (turn.status === "running") this.#startTurn(threadId, turn);
        for (const item of items) {
          if (this.#calls.has(item.id)) this.#updateCall(item.id);
          else if (item.status === "running" || item.kind === "subagent") this.#startItem(threadId, turn.id, item);
        }
      }
    }
  }

  hear(event: SessionEvent): void {
    this.#now = event.at;
    switch (event.type) {
      case "item.delta":
        break;
      case "item.started":
        this.#startItem(event.threadId, event.turnId, event.item);
        break;
      case "item.updated":
      case "item.ended":
        this.#updateCall(event.itemId);
        break;
      case "turn.started":
        this.#startTurn(event.threadId, {
          id: event.turnId,
          origin: event.origin,
          status: "running",
          startedAt: event.at,
        });
        break;
      case "turn.updated":
      case "turn.ended": {
        const open = this.#turns.get(event.turnId);
        if (!open) break;
        Object.assign(
          open.turn,
          event.type === "turn.ended" ? { status: event.status, endedAt: event.at } : event.patch,
        );
        if (event.type === "turn.ended") this.#ended.add(open);
        break;
      }
      case "request.opened": {
        const { id, itemId = "", threadId, kind } = event.request;
        const span = this.#calls.get(itemId)?.span ?? this.#runningTurn(threadId);
        this.#requests.set(id, span);
        span?.addEvent("turnwise.request.opened", { "turnwise.request.kind": kind }, timeOf(event.at));
        break;
      }
      case "request.closed": {
        const span = this.#requests.get(event.requestId);
        this.#requests.delete(event.requestId);
        if (!span?.isRecording()) break;
        span.addEvent("turnwise.request.closed", { "turnwise.request.outcome": event.outcome }, timeOf(event.at));
        break;
      }
      case "session.closed":
        this.endAll();
        break;
    }
  }

  endAll(): void {
    this.#ended.flush();
    for (const open of [...this.#calls.values(), ...this.#turns.values()]) this.#end(open);
  }

  #runningTurn(threadId: string): Span | undefined {
    const id = this.#lastTurns.get(threadId);
    return id === undefined ? undefined : this.#turns.get(id)?.span;
  }

  #agentName(threadId: string): string | undefined {
    if (threadId === ROOT_THREAD) return this.state.info.agent;
    const known = this.#subagents.get(threadId)?.item;
    return known && ((this.state.item(known.id) as typeof known | undefined) ?? known).agentType;
  }

  #start(name: string, startedAt: number, parent: Context, attributes: Attributes): Span {
    const options = { kind: SpanKind.INTERNAL, startTime: timeOf(startedAt), attributes };
    Object.assign(attributes, this.options.attributes);
    return this.#tracer.startSpan(name, options, parent);
  }

  #startTurn(threadId: string, turn: TurnFields): void {
    const { agent, agentVersion } = this.state.info;
    const owner = this.#subagents.get(threadId);
    const name = this.#agentName(threadId);
    const parent = (owner && this.#contexts.get(owner.turnId)) ?? this.#parent();
    const span = this.#start(agentSpanName(name), turn.startedAt, parent, {
      "gen_ai.operation.name": "invoke_agent",
      "turnwise.agent": agent,
      "gen_ai.agent.name": name,
      "gen_ai.agent.version": agentVersion,
      "turnwise.thread.id": threadId,
      "turnwise.turn.id": turn.id,
      "turnwise.turn.origin": turn.origin,
    });
    this.#turns.set(turn.id, { span, turn, threadId });
    this.#lastTurns.set(threadId, turn.id);
    this.#contexts.set(turn.id, trace.setSpanContext(parent, span.spanContext()));
  }

  #startItem(threadId: string, turnId: string, item: Item): void {
    if (item.kind === "subagent") this.#subagents.set(item.threadId, { item, turnId });
    if (!isCall(item)) return;
    const name = toolNameOf(item);
    const span = this.#start(`execute_tool ${name}`, item.startedAt, this.#contexts.get(turnId) ?? this.#parent(), {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": item.id,
      "gen_ai.tool.type": "extension",
    });
    this.#calls.set(item.id, { span, call: item, threadId });
  }

  #updateCall(id: string): void {
    const open = this.#calls.get(id);
    const call = open && (this.state.item(id) as Call | undefined);
    if (!open || !call) return;
    if (open.call.status === "running" && call.status !== "running") this.#ended.add(open);
    open.call = call;
  }

  #end(open: Open): void {
    const { span } = open;
    const { content, attributes } = this.options;
    const { id, status, startedAt, endedAt = this.#now } = "call" in open ? open.call : open.turn;
    ("call" in open ? this.#calls : this.#turns).delete(id);
    const failure = "call" in open ? this.#describeCall(open) : this.#describeTurn(open);
    // A crash ends all that runs, at its own time.
    const crash = status === "interrupted" && endedAt === this.#now ? this.state.error : undefined;
    const error = status === "failed" ? failure : crash;
    if (error) {
      span.setAttributes({ "error.type": error.code, "turnwise.error.kind": error.kind });
      span.setStatus({ code: SpanStatusCode.ERROR, message: content ? error.message : undefined });
    }
    span.setAttributes({ "gen_ai.conversation.id": this.state.info.agentSessionId, ...attributes });
    span.end(timeOf(Math.max(startedAt, endedAt)));
  }

  /** Sets what is known by now, and gives the failure to report if the call failed. */
  #describeCall({ span, call: known, threadId }: OpenCall): Failure {
    const call = (this.state.item(known.id) as Call | undefined) ?? known;
    const name = toolNameOf(call);
    span.updateName(`execute_tool ${name}`).setAttribute("gen_ai.tool.name", name).setAttributes(callAttributes(call));
    span.setAttributes({ "gen_ai.agent.name": this.#agentName(threadId) });
    if (this.options.content) span.setAttributes(callContent(call));
    return { code: "tool_error", message: call.error ?? "" };
  }

  #describeTurn({ span, turn, threadId }: OpenTurn): Failure {
    const { content } = this.options;
    const known = this.#subagents.get(threadId)?.item;
    const subagent = known && ((this.state.item(known.id) as typeof known | undefined) ?? known);
    span.setAttributes(turnAttributes(turn));
    const whole = content ? this.state.turn(turn.id) : undefined;
    if (whole) span.setAttributes(turnContent(whole));
    if (subagent) {
      span.updateName(agentSpanName(subagent.agentType)).setAttributes({
        "gen_ai.agent.name": subagent.agentType,
        "gen_ai.agent.description": content ? subagent.description : undefined,
        "turnwise.item.id": subagent.id,
        "turnwise.background": subagent.background,
        "turnwise.summary": content && this.#lastTurns.get(threadId) === turn.id ? subagent.summary : undefined,
      });
    }
    return turn.error ?? { code: "agent_error", message: subagent?.error ?? "" };
  }
}

function agentSpanName(name: string | undefined): string {
  return name ? `invoke_agent ${name}` : "invoke_agent";
}

/**
 * Traces the session's turns, calls and subagents from now on, and what is running now. Returns the way to stop, which
 * ends every span, as the session's close does.
 */
export function traceSession({ state }: SessionSource, options: TraceOptions = {}): () => void {
  const tracer = new SessionTracer(state, options);
  tracer.catchUp();
  const stops = [state.subscribe((event) => tracer.hear(event)), state.onRestore(() => tracer.catchUp())];
  return () => {
    for (const stop of stops) stop();
    tracer.endAll();
  };
}
