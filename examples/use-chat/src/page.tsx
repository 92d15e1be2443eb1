import { type UseChatHelpers, useChat } from "@ai-sdk/react";
import { hasAnswers, type TurnwiseMessage } from "@turnwise/bridge-ai-sdk";
import type { Request } from "@turnwise/core";
import { DefaultChatTransport, type DynamicToolUIPart } from "ai";
import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";

type Chat = UseChatHelpers<TurnwiseMessage>;

const transport = new DefaultChatTransport({ api: "chat" });

function Questions({ part, chat }: { part: DynamicToolUIPart; chat: Chat }): ReactNode {
  const { questions = [] } = part.input as Request;
  const answer = (form: FormData): void => {
    const answers = Object.fromEntries(questions.map(({ id }) => [id, form.getAll(id)]));
    chat.addToolOutput({ tool: "question", toolCallId: part.toolCallId, output: { answers } });
  };
  return (
    <form action={answer}>
      {questions.map(({ id, text, choices, multiple }) => (
        <div key={id}>
          {text}{" "}
          {choices.length === 0 ? (
            <input name={id} aria-label={text} />
          ) : (
            <select name={id} aria-label={text} multiple={multiple}>
              {choices.map(({ label }) => (
                <option key={label}>{label}</option>
              ))}
            </select>
          )}
        </div>
      ))}
      <button type="submit">Answer</button>
    </form>
  );
}

function Call({ part, chat }: { part: DynamicToolUIPart; chat: Chat }): ReactNode {
  const input = part.input as { command?: string };
  const output = part.output as { output?: string; summary?: string } | undefined;
  return (
    <fieldset className={part.toolMetadata?.parentId ? "child" : undefined}>
      <legend>{input.command ?? part.title ?? part.toolName}</legend>
      <small>{String(part.toolMetadata?.status ?? "")}</small>
      <pre>{part.errorText ?? output?.output ?? output?.summary}</pre>
      {part.toolMetadata?.kind === "question" && !part.providerExecuted && <Questions part={part} chat={chat} />}
      {part.state === "approval-requested" &&
        [true, false].map((approved) => (
          <button
            key={String(approved)}
            type="button"
            onClick={() => chat.addToolApprovalResponse({ id: part.approval.id, approved })}
          >
            {approved ? "Allow" : "Deny"}
          </button>
        ))}
    </fieldset>
  );
}

function Part({ part, chat }: { part: TurnwiseMessage["parts"][number]; chat: Chat }): ReactNode {
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "reasoning") return <em>{part.text}</em>;
  if (part.type === "dynamic-tool") return <Call part={part} chat={chat} />;
  if (part.type !== "data-item") return null;
  const { item, parentId } = part.data;
  return "text" in item && <p className={parentId ? "child" : undefined}>{item.text}</p>;
}

function App({ history }: { history: TurnwiseMessage[] }): ReactNode {
  const chat = useChat({ messages: history, transport, resume: true, sendAutomaticallyWhen: hasAnswers });
  return (
    <>
      {chat.messages.map(({ id, role, parts }) => (
        <article key={id} className={role}>
          {parts.map((part, index) => (
            <Part key={index} part={part} chat={chat} />
          ))}
        </article>
      ))}
      <p role="status">{chat.error?.message ?? chat.status}</p>
      <form action={(form) => void chat.sendMessage({ text: String(form.get("prompt")) })}>
        <input name="prompt" aria-label="Prompt" required />
        <button type="submit">Send</button>
        <button type="button" onClick={() => fetch("interrupt", { method: "POST" })}>
          Interrupt
        </button>
      </form>
    </>
  );
}

const history: TurnwiseMessage[] = await (await fetch("messages")).json();
createRoot(document.querySelector("main") as HTMLElement).render(<App history={history} />);
