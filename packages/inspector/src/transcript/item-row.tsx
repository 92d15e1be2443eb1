import type { Item, ItemOf } from "@turnwise/core";
import { useItem } from "@turnwise/react";
import { memo, type ReactNode } from "react";
import { sourceOf } from "../session/attachments.tsx";
import { useViewedSession } from "../session/context.ts";
import { Markdown, previewOf } from "../text/markdown.tsx";
import { Boundary } from "../ui/boundary.tsx";
import { formatCount } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { StatusMark, StatusWord, shownStatus } from "../ui/status.tsx";
import { Problem } from "../ui/use-action.tsx";
import { Fold } from "./parts.tsx";
import { Subagent } from "./subagent.tsx";
import { Command, FileChanges, Plan, Tool } from "./work.tsx";

function UserMessage({ item }: { item: ItemOf<"user"> }): ReactNode {
  const images = (item.attachments ?? []).map(sourceOf);
  return (
    <div className="prompt">
      <p className="plain">{item.text}</p>
      {[...new Set(images)].map((src) => (
        <img key={src} src={src} alt="Attached to the prompt" />
      ))}
    </div>
  );
}

function Reasoning({ item }: { item: ItemOf<"reasoning"> }): ReactNode {
  const head = (
    <>
      <span className="line-name">{item.status === "running" ? "Thinking" : "Thought"}</span>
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

function draw(item: Item): ReactNode {
  switch (item.kind) {
    case "user":
      return <UserMessage item={item} />;
    case "assistant":
      return (
        <>
          <Markdown text={item.text} />
          <StatusWord status={item.status} />
        </>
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
      return <Tool item={item} />;
    case "plan":
      return <Plan item={item} />;
    case "compaction":
      return <Compaction item={item} />;
    case "notice":
      return (
        <p className="notice" data-level={item.level}>
          <Icon name={item.level === "info" ? "info" : "alert"} />
          <span className="plain">{item.text}</span>
        </p>
      );
  }
}

/** One item. It follows its own changes, so a delta draws this row and nothing else. */
export const ItemRow = memo(function ItemRow({ itemId }: { itemId: string }): ReactNode {
  const item = useItem(useViewedSession(), itemId);
  if (!item) return null;
  return (
    <article className="row item" data-kind={item.kind} data-status={shownStatus(item)}>
      <Boundary fallback={<Problem message="This item could not be drawn." />}>{draw(item)}</Boundary>
      {item.error && <p className="item-error plain">{item.error}</p>}
    </article>
  );
});
