import type { Item, ItemOf } from "@turnwise/core";
import { type TurnOutline, useSession } from "@turnwise/react";
import { memo, type ReactNode } from "react";
import { edits } from "../drafts/draft.ts";
import { useCan, useShownItem, useStanding, useViewedSession } from "../session/context.ts";
import { Citations } from "../text/citations.tsx";
import { Images } from "../text/images.tsx";
import { Markdown, previewOf } from "../text/markdown.tsx";
import { Boundary } from "../ui/boundary.tsx";
import { readable } from "../ui/errors.ts";
import { formatCount } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { StatusMark, StatusWord, shownStatus } from "../ui/status.tsx";
import { Problem } from "../ui/use-action.tsx";
import { Fold } from "./parts.tsx";
import { Subagent } from "./subagent.tsx";
import { Command, FileChanges, Plan, Questions, Tool } from "./work.tsx";

/** Opens the prompt that began a turn for rewriting, where the agent can go back to that turn. */
function EditButton({ item, turn }: { item: ItemOf<"user">; turn: TurnOutline }): ReactNode {
  const session = useViewedSession();
  const { info } = useSession(session);
  const standing = useStanding();
  const canRewind = useCan()("rewind");
  const isOwn = (turn.agent ?? info.agent) === info.agent;
  const isFirst = turn.itemIds.find((id) => session.state.item(id)?.kind === "user") === item.id;
  if (!canRewind || !isOwn || !isFirst || (standing !== "ready" && standing !== "stopped")) return null;
  const label = "Edit, and go on from here";
  const edit = (): void => {
    if (edits.get(session.id) && !confirm("Give up the edit that you have begun?")) return;
    edits.set(session.id, { turnId: turn.id, text: item.text, images: item.attachments ?? [] });
  };
  return (
    <button type="button" className="quiet small edit" aria-label={label} title={label} onClick={edit}>
      <Icon name="edit" />
    </button>
  );
}

function UserMessage({ item, turn }: { item: ItemOf<"user">; turn: TurnOutline }): ReactNode {
  return (
    <div className="prompt">
      <p className="plain">{item.text}</p>
      <Images images={item.attachments} label="Attached to the prompt" />
      {turn.origin === "user" && <EditButton item={item} turn={turn} />}
    </div>
  );
}

function Reasoning({ item }: { item: ItemOf<"reasoning"> }): ReactNode {
  const head = (
    <>
      <span className="line-name">{shownStatus(item) === "running" ? "Thinking" : "Thought"}</span>
      <span className="line-text">{previewOf(item.text)}</span>
    </>
  );
  return (
    <Fold id={item.id} mark={<StatusMark status={shownStatus(item)} done="thought" />} head={head}>
      {item.text && <Markdown text={item.text} />}
    </Fold>
  );
}

function Compaction({ item }: { item: ItemOf<"compaction"> }): ReactNode {
  const tokens = [item.tokensBefore, item.tokensAfter].filter((count) => count !== undefined).map(formatCount);
  const head = (
    <>
      <span className="line-name">{item.status === "completed" ? "Compacted the context" : "Compacting"}</span>
      {item.tokensBefore !== undefined && <span className="line-text">{tokens.join(" → ")} tokens</span>}
      <StatusWord status={shownStatus(item)} />
    </>
  );
  return (
    <Fold id={item.id} mark={<StatusMark status={shownStatus(item)} done="compact" />} head={head}>
      {item.summary && <Markdown text={item.summary} />}
    </Fold>
  );
}

function draw(item: Item, turn: TurnOutline): ReactNode {
  switch (item.kind) {
    case "user":
      return <UserMessage item={item} turn={turn} />;
    case "assistant":
      return (
        <div className={item.progress ? "progress-note" : undefined}>
          <Markdown text={item.text} />
          <Citations citations={item.citations} />
          {item.status !== turn.status && <StatusWord status={item.status} />}
        </div>
      );
    case "reasoning":
      return <Reasoning item={item} />;
    case "command":
      return <Command item={item} />;
    case "fileChange":
      return <FileChanges item={item} />;
    case "subagent":
      return <Subagent item={item} />;
    case "tool":
      return item.questions?.length ? <Questions item={item} /> : <Tool item={item} />;
    case "plan":
      return <Plan item={item} />;
    case "compaction":
      return <Compaction item={item} />;
    case "notice":
      return (
        <p className="notice" data-level={item.level}>
          <Icon name={item.level === "info" ? "info" : "alert"} />
          <span className="plain">{readable(item.text)}</span>
        </p>
      );
  }
}

/** Who decided on a call, and why it failed. */
function Outcome({ item: { verdict, error, status, inputChanged } }: { item: Item }): ReactNode {
  const who = verdict?.by === "policy" ? "the policy" : (verdict?.user ?? "you");
  const decided = verdict && `${verdict.decision === "allow" ? "Allowed" : "Denied"} by ${who}`;
  const repeats = error === verdict?.reason || error?.replace(/\W/g, "").toLowerCase() === status;
  const lines = [
    decided && (verdict.reason ? `${decided}: ${verdict.reason}` : decided),
    error && !repeats && readable(error),
    inputChanged && "It ran with other input than is shown here.",
  ].filter(Boolean);
  return lines.length > 0 && <p className="item-error plain">{lines.join("\n")}</p>;
}

/** One item. It follows its own changes, so a delta draws this row and nothing else. */
export const ItemRow = memo(function ItemRow({ itemId, turn }: { itemId: string; turn: TurnOutline }): ReactNode {
  const item = useShownItem(itemId);
  if (!item) return null;
  // The turn's last row says it.
  if (item.kind === "notice" && item.level === "error" && turn.error?.message.includes(item.text.trim())) {
    return <div className="row-empty" />;
  }
  const drawn = <Boundary fallback={<Problem message="This item could not be drawn." />}>{draw(item, turn)}</Boundary>;
  return (
    <article className="row item" data-kind={item.kind} data-status={shownStatus(item)}>
      {item.superseded ? (
        <Fold id={`superseded ${item.id}`} mark={<StatusMark status="declined" />} head="Taken back by the agent">
          {drawn}
        </Fold>
      ) : (
        drawn
      )}
      <Outcome item={item} />
    </article>
  );
});
