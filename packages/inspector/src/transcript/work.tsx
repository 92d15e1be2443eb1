import type { FileChange, ItemOf } from "@turnwise/core";
import { type ReactNode, useMemo } from "react";
import { useViewedSession } from "../session/context.ts";
import { Citations } from "../text/citations.tsx";
import { Diff } from "../text/diff.tsx";
import { diffLines } from "../text/diff-lines.ts";
import { Images } from "../text/images.tsx";
import { Markdown } from "../text/markdown.tsx";
import { excerpt, relativeTo } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { type Shown, StatusMark, StatusWord, shownStatus } from "../ui/status.tsx";
import { Elapsed, Fold, LoadBody, Output, StopButton, Waiting } from "./parts.tsx";

export function Command({ item }: { item: ItemOf<"command"> }): ReactNode {
  const status = shownStatus(item);
  return (
    <div className="card">
      <div className="card-head">
        <StatusMark status={status} done="terminal" />
        <code className="command plain" title={item.description}>
          {item.command}
        </code>
        <span className="card-facts">
          {item.status === "running" && <Waiting itemId={item.id} />}
          {item.background && <span className="tag">background</span>}
          {item.truncated && (
            <span className="tag" title="The output was too long, and only a part of it was kept">
              output cut
            </span>
          )}
          {(status !== "failed" || !item.exitCode) && <StatusWord status={status} />}
          <Elapsed of={item} least={500} />
          {item.exitCode !== null && (
            <span className="tag" data-tone={item.exitCode === 0 ? "plain" : "bad"}>
              exit {item.exitCode}
            </span>
          )}
          {item.background && <StopButton item={item} label="command" />}
        </span>
      </div>
      <Body item={item} />
    </div>
  );
}

function Body({ item }: { item: ItemOf<"command" | "tool"> }): ReactNode {
  return (
    <>
      <LoadBody item={item} />
      <Output id={item.id} text={item.output ?? ""} />
      {item.kind === "command" && item.stderr && <Output id={item.id} text={item.stderr} stream="stderr" />}
    </>
  );
}

const OPERATIONS = { add: "new", delete: "deleted", move: "moved", update: undefined };

interface ChangeProps {
  change: FileChange;
  status: Shown;
  /** More tags for its head. */
  children?: ReactNode;
}

/** One file's change, with its diff. */
export function Change({ change, status, children }: ChangeProps): ReactNode {
  const { cwd } = useViewedSession().state.info;
  const lines = useMemo(() => (change.diff ? diffLines(change.diff) : []), [change.diff]);
  const added = lines.filter((line) => line.kind === "add").length;
  const removed = lines.filter((line) => line.kind === "remove").length;
  const operation = change.operation && OPERATIONS[change.operation];
  return (
    <div className="card">
      <div className="card-head">
        <StatusMark status={status} done="file" />
        <code className="command" title={change.path}>
          {relativeTo(cwd, change.path)}
          {change.movedTo && ` → ${relativeTo(cwd, change.movedTo)}`}
        </code>
        <span className="card-facts">
          {children}
          <StatusWord status={status} />
          {operation && <span className="tag">{operation}</span>}
          {added > 0 && <span className="added">+{added}</span>}
          {removed > 0 && <span className="removed">−{removed}</span>}
        </span>
      </div>
      {lines.length > 0 && <Diff lines={lines} />}
    </div>
  );
}

export function FileChanges({ item }: { item: ItemOf<"fileChange"> }): ReactNode {
  const changes = item.changes.length > 0 ? item.changes : [{ path: "A file change" }];
  return (
    <>
      {changes.map((change, index) => (
        <Change key={index} change={change} status={shownStatus(item)}>
          {item.status === "running" && <Waiting itemId={item.id} />}
          {item.staged && (
            <span className="tag" data-tone="wait" title="The file is as it was">
              held for review
            </span>
          )}
        </Change>
      ))}
      <LoadBody item={item} />
    </>
  );
}

/** The first text among a tool's arguments, which is usually the path, pattern or query. */
function gistOf(input: unknown): string {
  const values = typeof input === "object" && input !== null ? Object.values(input) : [input];
  return values.find((value) => typeof value === "string") ?? "";
}

/** What a call asked a person, and what they answered. */
export function Questions({ item }: { item: ItemOf<"tool"> }): ReactNode {
  const status = shownStatus(item);
  return (
    <div className="card">
      {item.questions?.map(({ text, answers }, index) => (
        <div key={index} className="card-head">
          <StatusMark status={status} done="question" />
          <dl className="asked plain">
            <dt>{text}</dt>
            {answers?.map((answer) => (
              <dd key={answer}>{answer}</dd>
            ))}
            {!answers?.length && status === "completed" && <dd className="hint">No answer was kept.</dd>}
          </dl>
          {index === 0 && (
            <span className="card-facts">
              {item.status === "running" && <Waiting itemId={item.id} />}
              <StatusWord status={status} />
            </span>
          )}
        </div>
      ))}
    </div>
  );
}

export function Tool({ item }: { item: ItemOf<"tool"> }): ReactNode {
  const { cwd } = useViewedSession().state.info;
  const head = (
    <>
      <span className="line-name">{item.server ? `${item.server} · ${item.name}` : item.name}</span>
      <span className="line-text">{excerpt(relativeTo(cwd, item.title ?? gistOf(item.input)))}</span>
      {item.status === "running" && <Waiting itemId={item.id} />}
      <StatusWord status={shownStatus(item)} />
    </>
  );
  return (
    <>
      <Fold id={item.id} mark={<StatusMark status={shownStatus(item)} done="tool" />} head={head}>
        <ToolDetail item={item} />
        <Citations citations={item.citations} />
      </Fold>
      <Images images={item.images} label={`The result of ${item.name}`} />
    </>
  );
}

function ToolDetail({ item }: { item: ItemOf<"tool"> }): ReactNode {
  return (
    <div className="card">
      <pre className="output input">{JSON.stringify(item.input ?? {}, null, 2)}</pre>
      <Body item={item} />
    </div>
  );
}

export function Plan({ item }: { item: ItemOf<"plan"> }): ReactNode {
  const done = item.steps.filter((step) => step.status === "completed").length;
  return (
    <div className="card">
      <div className="card-head">
        <StatusMark status={shownStatus(item)} done="list" />
        <span className="card-title">Plan</span>
        <span className="card-facts">
          {item.status === "running" && <Waiting itemId={item.id} />}
          <StatusWord status={shownStatus(item)} />
          {item.steps.length > 0 && `${done} of ${item.steps.length} done`}
        </span>
      </div>
      {item.text && (
        <div className="card-body">
          <Markdown text={item.text} />
        </div>
      )}
      {item.steps.length > 0 && (
        <ol className="steps">
          {item.steps.map((step, index) => (
            <li key={index} data-status={step.status}>
              <span role="img" aria-label={step.status}>
                <Icon name={step.status === "completed" ? "check" : "circle"} />
              </span>
              {step.text}
            </li>
          ))}
        </ol>
      )}
    </div>
  );
}
