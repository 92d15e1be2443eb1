import type { DynamicToolUIPart, UIMessageChunk } from "ai";
import type { Metadata, Part, TextPart } from "./parts.ts";

interface SentText {
  type: TextPart["type"];
  text: string;
  open: boolean;
  /** The latest part stands in for the item's earlier ones. */
  replaces?: boolean;
  /** The delta that the reader has yet to take. It grows meanwhile. */
  unread?: { delta: string };
}

function same(a: unknown, b: unknown): boolean {
  return a === b || (a !== undefined && b !== undefined && JSON.stringify(a) === JSON.stringify(b));
}

function idOf({ providerMetadata }: TextPart): string {
  return String(providerMetadata?.turnwise?.id);
}

/** Knows what the client's message holds, and writes the chunks that bring each part up to date. */
export class Writer {
  #chunks: UIMessageChunk[] = [];
  #growing: SentText[] = [];
  #metadata: Metadata | undefined;
  readonly #texts = new Map<string, SentText>();
  readonly #calls = new Map<string, DynamicToolUIPart>();
  readonly #sources = new Set<string>();
  readonly #data = new Map<string | undefined, unknown>();

  /** `held` is what the client has already, if the stream continues a message. */
  constructor(held: Part[]) {
    for (const part of held) {
      if (part.type === "dynamic-tool") this.#calls.set(part.toolCallId, part);
      else if (part.type === "data-item") this.#data.set(part.id, part.data);
      else if ("sourceId" in part) this.#sources.add(part.sourceId);
      else if (part.type === "text" || part.type === "reasoning") {
        const earlier = part.providerMetadata?.turnwise?.replaces ? undefined : this.#texts.get(idOf(part));
        this.#texts.set(idOf(part), { type: part.type, text: (earlier?.text ?? "") + part.text, open: false });
      }
    }
  }

  /** The chunks since the last call. */
  take(): UIMessageChunk[] {
    const chunks = this.#chunks;
    this.#chunks = [];
    for (const text of this.#growing) text.unread = undefined;
    this.#growing = [];
    return chunks;
  }

  push(chunk: UIMessageChunk): void {
    this.#chunks.push(chunk);
  }

  hasCall(id: string): boolean {
    return this.#calls.has(id);
  }

  metadata(messageMetadata: Metadata): void {
    if (!same(this.#metadata, messageMetadata)) this.push({ type: "message-metadata", messageMetadata });
    this.#metadata = messageMetadata;
  }

  write(part: Part): void {
    if (part.type === "dynamic-tool") this.#writeCall(part);
    else if (part.type === "text" || part.type === "reasoning") this.#writeText(part);
    else if (part.type === "data-item" && !same(this.#data.get(part.id), part.data)) {
      this.#data.set(part.id, part.data);
      // The client keeps the chunk as its part, and changes it.
      this.push({ ...part });
    } else if ("sourceId" in part && !this.#sources.has(part.sourceId)) {
      this.#sources.add(part.sourceId);
      this.push(part);
    }
  }

  /** Replaces the text that was sent for this item, if any, with none. */
  retract(id: string): void {
    const sent = this.#texts.get(id);
    if (!sent) return;
    this.#writeText({
      type: sent.type,
      text: "",
      state: "done",
      providerMetadata: { turnwise: { id, superseded: true } },
    });
  }

  /** Adds to an open text part without reading what it holds. False if there is none. */
  append(id: string, delta: string): boolean {
    const sent = this.#texts.get(id);
    if (!sent?.open) return false;
    sent.text += delta;
    if (sent.unread) sent.unread.delta += delta;
    else if (delta !== "") {
      const chunk = { type: `${sent.type}-delta` as const, id, delta };
      sent.unread = chunk;
      this.#growing.push(sent);
      this.push(chunk);
    }
    return true;
  }

  /** No text part can stay open from one stream to the next. */
  closeTexts(): void {
    for (const [id, sent] of this.#texts) this.#closeText(id, sent);
  }

  #closeText(id: string, sent: SentText, providerMetadata?: TextPart["providerMetadata"]): void {
    if (sent.open) this.push({ type: `${sent.type}-end`, id, providerMetadata });
    sent.open = false;
    sent.unread = undefined;
  }

  /** A text part can only grow, and only while it is open. Any other change takes one more part. */
  #writeText(part: TextPart): void {
    const id = idOf(part);
    const known = this.#texts.get(id);
    const sent = known ?? { type: part.type, text: "", open: false };
    this.#texts.set(id, sent);
    const replaces = !part.text.startsWith(sent.text);
    if (replaces) {
      this.#closeText(id, sent);
      sent.text = "";
    }
    const delta = part.text.slice(sent.text.length);
    if (!sent.open && (!known || replaces || delta !== "")) {
      sent.open = true;
      sent.replaces = replaces;
      this.push({ type: `${part.type}-start`, id, providerMetadata: labelOf(part, sent) });
    }
    this.append(id, delta);
    if (part.state === "done") this.#closeText(id, sent, labelOf(part, sent));
  }

  #writeCall(wanted: DynamicToolUIPart): void {
    const sent = this.#calls.get(wanted.toolCallId);
    if (
      wanted.state === "approval-requested" &&
      sent?.state === wanted.state &&
      sent.approval?.id === wanted.approval.id
    )
      return;
    const part = afterApproval(wanted, sent);
    this.#calls.set(part.toolCallId, part);
    const { toolCallId, toolName, title, input, toolMetadata, providerExecuted, state } = part;
    const hasResult = state === "output-available" || state === "output-error";
    const sameInput = sent && sent.toolName === toolName && sent.title === title && same(sent.input, input);
    const sameState = sameInput && sent.state === state && same(sent.toolMetadata, toolMetadata);
    const shared = { toolCallId, toolMetadata, providerExecuted, dynamic: true };
    // Of the other chunks, only a result can change the metadata.
    if (hasResult ? !sameInput : !sameState) {
      this.push({ type: "tool-input-available", toolName, title, input, ...shared });
    }
    if (part.state === "approval-requested") {
      const { id: approvalId, descriptor: approvalDescriptor } = part.approval;
      this.push({ type: "tool-approval-request", toolCallId, approvalId, approvalDescriptor });
    } else if (part.state === "output-available") {
      const { output, preliminary } = part;
      const held = sameState && sent.state === "output-available" && sent.providerExecuted ? sent : undefined;
      if (held && held.preliminary === preliminary && same(held.output, output)) return;
      this.push({ type: "tool-output-available", output, preliminary, ...shared });
    } else if (part.state === "output-error") {
      if (sameState && sent.providerExecuted) return;
      this.push({ type: "tool-output-error", errorText: part.errorText, ...shared });
    } else if (part.state === "output-denied" && !sameState) this.push({ type: "tool-output-denied", toolCallId });
  }
}

function labelOf({ providerMetadata }: TextPart, { replaces }: SentText): TextPart["providerMetadata"] {
  return replaces ? { turnwise: { ...providerMetadata?.turnwise, replaces } } : providerMetadata;
}

/** The client keeps its answer in the part, and the AI SDK's types allow only some states beside each answer. */
function afterApproval(part: DynamicToolUIPart, sent: DynamicToolUIPart | undefined): DynamicToolUIPart {
  const approval = sent?.approval;
  if (part.state === "output-denied" && approval?.approved !== false) {
    // Version 6 has no chunk that sets the answer which this state needs.
    const errorText = part.approval.reason ?? "declined";
    return { ...part, approval, state: "output-error", errorText } as DynamicToolUIPart;
  }
  if (!approval || part.state === "approval-requested") return part;
  const ran = part.toolMetadata?.status === "completed" || part.toolMetadata?.status === "failed";
  if (approval.approved === false && !ran) return { ...part, approval, state: "output-denied" } as DynamicToolUIPart;
  const running = part.state === "input-available" && { state: "output-available", output: {}, preliminary: true };
  return { ...part, approval, ...running } as DynamicToolUIPart;
}
