/** Notifications that add nothing to the model: bookkeeping, repeats, and features that turnwise doesn't use. */
const METHODS = new Set([
  "autoApprovalReview/strictReviewRequired",
  "item/autoApprovalReview/completed",
  "item/autoApprovalReview/started",
  "item/commandExecution/terminalInteraction",
  "item/fileChange/outputDelta",
  "item/mcpToolCall/progress",
  "item/reasoning/summaryPartAdded",
  "hook/started",
  "model/safetyBuffering/updated",
  "model/verification",
  "thread/archived",
  "thread/compacted",
  "thread/deleted",
  "thread/reverted",
  "thread/started",
  "thread/status/changed",
  "thread/unarchived",
  "turn/moderationMetadata",
]);

const FAMILIES =
  /^(?:account|app|command|externalAgentConfig|fs|fuzzyFileSearch|mcpServer|modelProvider|process|project|rawResponseItem|remoteControl|skills|windows|windowsSandbox|thread\/(?:attachment|environment|goal|prediction|project|queue|readState|realtime|sample|search|section))\//;

export function isIgnored(method: string): boolean {
  return METHODS.has(method) || FAMILIES.test(method);
}
