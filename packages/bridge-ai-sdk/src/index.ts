export { type ChatOptions, streamChat } from "./chat.ts";
export { hasAnswers, toUIMessages } from "./messages.ts";
export type { TurnwiseMessage } from "./parts.ts";
export { type StreamOptions, toUIMessageStream } from "./stream.ts";
