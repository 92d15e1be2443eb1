import type { RequestPermissionResponse } from "@agentclientprotocol/sdk/unstable";
import type { RequestOption } from "@turnwise/core";
import { fieldsOf } from "@turnwise/core/adapter";
import { diffsOf } from "../calls/changes.ts";
import { textsOf } from "../content.ts";
import type { AcpAsk } from "../extensions/extension.ts";
import type { Fields } from "../values.ts";
import type { Permission } from "../wire.ts";

const OPTION_KINDS = new Map<string, RequestOption["kind"]>([
  ["allow_once", "allow"],
  ["allow_always", "allowAlways"],
  ["reject_once", "deny"],
  ["reject_always", "denyAlways"],
]);

/** A `session/request_permission`. `denial` gives the `_meta` for a reason, where the agent reads one. */
export function askPermission(params: Permission, denial: (message: string) => Fields | undefined): AcpAsk {
  const { subject } = params;
  const call =
    params.toolCall ?? subject?.toolCall ?? (subject?.toolCallId ? { toolCallId: subject.toolCallId } : undefined);
  const diffs = call ? diffsOf(call).map(({ diff }) => diff) : [];
  const title = params.title ?? call?.title ?? subject?.command ?? "Allow this call?";
  const reasons = textsOf(call?.content).filter((text) => text !== `$ ${title}`);
  // An option of a kind that we don't know must not pass for consent.
  const options = params.options.map(({ optionId, name, kind }) => ({
    id: optionId,
    kind: OPTION_KINDS.get(kind) ?? "deny",
    label: name ?? optionId,
  }));
  return {
    title,
    detail: [params.description, ...reasons, ...diffs].filter(Boolean).join("\n") || undefined,
    input: call?.rawInput ?? (subject?.command ? { command: subject.command } : undefined),
    options,
    call,
    cancelled: { outcome: { outcome: "cancelled" } } satisfies RequestPermissionResponse,
    write({ optionId, message }): RequestPermissionResponse {
      const denies = options.some(({ id, kind }) => id === optionId && kind.startsWith("deny"));
      const _meta = denies && message ? denial(message) : undefined;
      return { outcome: { outcome: "selected", optionId: String(optionId) }, _meta };
    },
    read: ({ outcome }) => ({ optionId: fieldsOf(outcome).optionId }),
  };
}
