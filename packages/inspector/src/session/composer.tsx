import type { SessionEvent, SessionState, SlashCommand } from "@turnwise/core";
import { useSelector, useSession } from "@turnwise/react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { EMPTY, isEmpty, useDraft } from "../drafts/draft.ts";
import { send } from "../drafts/outbox.ts";
import { focusPrompt, isSendKey, PromptField } from "../drafts/prompt-field.tsx";
import { Icon } from "../ui/icon.tsx";
import { Failed, useAction } from "../ui/use-action.tsx";
import { useCan, useViewedSession } from "./context.ts";
import { Settings } from "./settings.tsx";

const MENU_LENGTH = 8;

function runningTurn(state: SessionState): string | undefined {
  const last = state.thread()?.turns.at(-1);
  return last?.status === "running" ? last.id : undefined;
}

const isTurnEdge = ({ type }: SessionEvent): boolean => type === "turn.started" || type === "turn.ended";

/**
 * The commands that the text could become, while it is a slash and one word. Those that begin with it come first. An
 * agent marks those for its own use with an underscore in front.
 */
function commandsFor(text: string, commands: SlashCommand[]): SlashCommand[] {
  const word = /^\/(\S*)$/.exec(text)?.[1]?.toLowerCase();
  if (word === undefined) return [];
  const position = ({ name }: SlashCommand): number => name.toLowerCase().indexOf(word);
  return commands
    .filter((command) => position(command) >= 0 && !command.name.startsWith("_"))
    .sort((a, b) => position(a) - position(b) || a.name.localeCompare(b.name))
    .slice(0, MENU_LENGTH);
}

/** Prompts always go to the root thread's agent, which it says while `inChild`. */
export function Composer({ inChild, onSent }: { inChild: boolean; onSent(): void }): ReactNode {
  const session = useViewedSession();
  const { slashCommands } = useSession(session).info;
  const can = useCan();
  const turnId = useSelector(session, runningTurn, isTurnEdge);
  const [draft, change] = useDraft(session.id);
  const [cursor, setCursor] = useState<number | "closed">(0);
  const action = useAction();
  const field = useRef<HTMLTextAreaElement>(null);

  const running = turnId !== undefined;
  const canSteer = running && can("steer");
  const menu = cursor === "closed" ? [] : commandsFor(draft.text, slashCommands);
  const active = cursor === "closed" ? undefined : menu[cursor];
  const empty = isEmpty(draft);
  const whenIdle = slashCommands.length > 0 ? "Write a prompt, or / for commands" : "Write a prompt";
  const invitation = running ? "Queue a prompt for after this turn" : whenIdle;

  const submit = (how: "prompt" | "steer"): void => {
    if (empty) return;
    send(session, how, draft);
    change(() => EMPTY);
    action.dismiss();
    onSent();
  };

  useEffect(() => {
    if (document.activeElement === document.body) focusPrompt();
  }, []);

  const complete = ({ name }: SlashCommand): void => {
    change((held) => ({ ...held, text: `/${name} ` }));
    field.current?.focus();
  };

  const onMenuKey = (event: KeyboardEvent): void => {
    if (!active) return;
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
    if (step) setCursor((menu.indexOf(active) + step + menu.length) % menu.length);
    else if (event.key === "Escape") setCursor("closed");
    else if (event.key === "Tab" && !event.shiftKey) complete(active);
    else if (isSendKey(event) && draft.text !== `/${active.name}`) complete(active);
    else return;
    event.preventDefault();
  };

  const list = menu.length > 0 && (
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
  );

  return (
    <>
      <Failed action={action} />
      <PromptField
        ref={field}
        draft={draft}
        change={(next) => {
          change(next);
          setCursor(0);
        }}
        canAttach={can("images")}
        above={list}
        aria-controls={active && "commands"}
        aria-activedescendant={active && `command-${cursor}`}
        placeholder={inChild ? "Write to the main agent" : invitation}
        onKeyDown={onMenuKey}
        onSend={({ ctrlKey, metaKey }) => submit(canSteer && (ctrlKey || metaKey) ? "steer" : "prompt")}
      >
        <Settings action={action} />
        <span className="buttons">
          {running && can("interrupt") && (
            <button type="button" onClick={() => action.run(() => session.interrupt({ turnId }))}>
              <Icon name="stop" /> Stop
            </button>
          )}
          {canSteer && (
            <button
              type="button"
              title="Join the running turn (Ctrl+Enter)"
              disabled={empty}
              onClick={() => submit("steer")}
            >
              Steer
            </button>
          )}
          <button type="button" className="primary" title="Enter" disabled={empty} onClick={() => submit("prompt")}>
            {running ? "Queue" : "Send"}
          </button>
        </span>
      </PromptField>
    </>
  );
}
