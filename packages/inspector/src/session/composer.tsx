import { type SessionEvent, type SessionState, type SlashCommand, TurnwiseError } from "@turnwise/core";
import { useSelector, useSession } from "@turnwise/react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { excerpt, messageOf } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Problem, useAction } from "../ui/use-action.tsx";
import { AttachButton, AttachedImages, useAttachments } from "./attachments.tsx";
import { useViewedSession } from "./context.ts";
import { type Draft, focusPrompt, isSendKey, takeLeftDraft, useDraft } from "./draft.ts";
import { Settings } from "./settings.tsx";

const MENU_LENGTH = 8;

const turnRuns = (state: SessionState): boolean => state.thread()?.turns.at(-1)?.status === "running";
const isTurnEdge = ({ type }: SessionEvent): boolean => type === "turn.started" || type === "turn.ended";

/** The commands that the text could become, while it is a slash and one word. Those that begin with it come first. */
function commandsFor(text: string, commands: SlashCommand[]): SlashCommand[] {
  const word = /^\/(\S*)$/.exec(text)?.[1]?.toLowerCase();
  if (word === undefined) return [];
  const position = ({ name }: SlashCommand): number => name.toLowerCase().indexOf(word);
  return commands
    .filter((command) => position(command) >= 0)
    .sort((a, b) => position(a) - position(b) || a.name.localeCompare(b.name))
    .slice(0, MENU_LENGTH);
}

const isEmpty = ({ text, images }: Draft): boolean => text.trim() === "" && images.length === 0;

/** Prompts always go to the root thread's agent, which it says while `inChild`. */
export function Composer({ inChild }: { inChild: boolean }): ReactNode {
  const session = useViewedSession();
  const { info, queue } = useSession(session);
  const running = useSelector(session, turnRuns, isTurnEdge);
  const [text, setText] = useDraft(session.id);
  const [refusal, setRefusal] = useState<string>();
  const [cursor, setCursor] = useState<number | "closed">(0);
  const action = useAction();
  const attachments = useAttachments();
  const { images, setImages } = attachments;
  const field = useRef<HTMLTextAreaElement>(null);

  const canSteer = running && info.capabilities.includes("steer");
  const menu = cursor === "closed" ? [] : commandsFor(text, info.slashCommands);
  const active = cursor === "closed" ? undefined : menu[cursor];
  const canAttach = info.capabilities.includes("images");
  const empty = isEmpty({ text, images });
  const invitation = running ? "Queue a prompt for after this turn" : "Write a prompt, or / for commands";

  const send = (how: "prompt" | "steer", draft: Draft = { text, images }): void => {
    if (isEmpty(draft)) return;
    const words = draft.text.trim() ? [{ type: "text" as const, text: draft.text }] : [];
    setText("");
    setImages(() => []);
    setRefusal(undefined);
    session[how]([...words, ...draft.images]).catch((error: unknown) => {
      if (error instanceof TurnwiseError && error.code === "aborted") return;
      setRefusal(messageOf(error));
      setText((later) => [draft.text, later].filter(Boolean).join("\n\n"));
      setImages((later) => [...draft.images, ...later]);
    });
  };

  // Once, when the composer appears.
  useEffect(() => {
    const left = takeLeftDraft(session.id);
    if (left) send("prompt", left);
    if (document.activeElement === document.body) focusPrompt();
  }, []);

  const complete = ({ name }: SlashCommand): void => {
    setText(`/${name} `);
    field.current?.focus();
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
    if (active && step) setCursor((menu.indexOf(active) + step + menu.length) % menu.length);
    else if (active && event.key === "Escape") setCursor("closed");
    else if (active && event.key === "Tab" && !event.shiftKey) complete(active);
    else if (active && isSendKey(event) && text !== `/${active.name}`) complete(active);
    else if (isSendKey(event)) send(canSteer && (event.ctrlKey || event.metaKey) ? "steer" : "prompt");
    else return;
    event.preventDefault();
  };

  return (
    <>
      {queue.length > 0 && (
        <ol className="queue" aria-label="Queued prompts">
          {queue.map(({ id, parts }) => (
            <li key={id}>
              <span className="tag">queued</span>
              <span className="line-text">
                {excerpt(parts.map((part) => (part.type === "text" ? part.text : "[image]")).join(" "))}
              </span>
              <button type="button" className="quiet small" onClick={() => action.run(() => session.withdraw(id))}>
                Withdraw
              </button>
            </li>
          ))}
        </ol>
      )}
      <Problem message={refusal ?? action.error} />
      <div className="composer">
        {menu.length > 0 && (
          <div id="commands" className="commands" role="listbox" aria-label="Slash commands">
            {menu.map((command, index) => (
              <button
                key={command.name}
                id={`command-${index}`}
                type="button"
                role="option"
                tabIndex={-1}
                aria-selected={command === active}
                onClick={() => complete(command)}
              >
                <code>/{command.name}</code>
                <span className="line-text">{command.description || command.argumentHint}</span>
              </button>
            ))}
          </div>
        )}
        <AttachedImages of={attachments} />
        <textarea
          id="prompt"
          ref={field}
          rows={1}
          aria-label="Prompt"
          aria-controls={active && "commands"}
          aria-activedescendant={active && `command-${cursor}`}
          placeholder={inChild ? "Write to the main agent" : invitation}
          value={text}
          onChange={({ target }) => {
            setText(target.value);
            setCursor(0);
          }}
          onKeyDown={onKeyDown}
          onPaste={canAttach ? attachments.onPaste : undefined}
        />
        <div className="composer-bar">
          {canAttach && <AttachButton to={attachments} />}
          <Settings action={action} />
          {running && info.capabilities.includes("interrupt") && (
            <button type="button" onClick={() => action.run(() => session.interrupt())}>
              <Icon name="stop" /> Stop
            </button>
          )}
          {canSteer && (
            <button
              type="button"
              title="Join the running turn (Ctrl+Enter)"
              disabled={empty}
              onClick={() => send("steer")}
            >
              Steer
            </button>
          )}
          <button type="button" className="primary" title="Enter" disabled={empty} onClick={() => send("prompt")}>
            {running ? "Queue" : "Send"}
          </button>
        </div>
      </div>
    </>
  );
}
