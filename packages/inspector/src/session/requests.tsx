import type { Answer, Question, Request } from "@turnwise/core";
import { useItem, useRequests, useThread } from "@turnwise/react";
import { type ReactNode, useId, useState } from "react";
import { Diff } from "../text/diff.tsx";
import { diffLines } from "../text/diff-lines.ts";
import { Markdown } from "../text/markdown.tsx";
import { unmasked } from "../ui/format.ts";
import { Problem, useAction } from "../ui/use-action.tsx";
import { useViewedSession } from "./context.ts";
import { focusPrompt } from "./draft.ts";

const SHOWN = 3;

interface Reply {
  picked: string[];
  typed: string;
}

const NO_REPLY: Reply = { picked: [], typed: "" };
const valuesOf = ({ picked, typed }: Reply = NO_REPLY): string[] => (typed.trim() ? [...picked, typed.trim()] : picked);

interface QuestionProps {
  question: Question;
  reply: Reply;
  onChange(reply: Reply): void;
}

function QuestionFields({ question, reply, onChange }: QuestionProps): ReactNode {
  const name = useId();
  const pick = (label: string, on: boolean): void => {
    if (!question.multiple) onChange({ picked: [label], typed: "" });
    else onChange({ ...reply, picked: on ? [...reply.picked, label] : reply.picked.filter((each) => each !== label) });
  };
  return (
    <fieldset className="question">
      <legend className="plain">{question.text}</legend>
      {question.choices.map(({ label, description }) => (
        <label key={label} className="choice">
          <input
            type={question.multiple ? "checkbox" : "radio"}
            name={name}
            checked={reply.picked.includes(label)}
            onChange={({ target }) => pick(label, target.checked)}
          />
          <span>
            {label} {description && description !== label && <span className="hint">{description}</span>}
          </span>
        </label>
      ))}
      {question.freeText && (
        <input
          aria-label={`Your own answer to: ${question.text}`}
          placeholder={question.choices.length > 0 ? "Something else" : "Your answer"}
          value={reply.typed}
          onChange={({ target }) => onChange({ picked: question.multiple ? reply.picked : [], typed: target.value })}
        />
      )}
    </fieldset>
  );
}

/** What is to be approved, whole: a person can't agree to what is hidden from them. */
function Subject({ request: { title, detail, input, itemId } }: { request: Request }): ReactNode {
  const item = useItem(useViewedSession(), itemId);
  let more = detail && <p className="plain hint">{unmasked(detail)}</p>;
  if (detail && item?.kind === "plan") more = <Markdown text={detail} />;
  else if (detail && /^@@ -\d/m.test(detail)) {
    more = (
      <div className="card">
        <Diff lines={diffLines(unmasked(detail))} />
      </div>
    );
  }
  return (
    <>
      <p className="request-title plain" data-kind={item?.kind}>
        {unmasked(title)}
      </p>
      {more}
      {input !== undefined && (
        <details>
          <summary>Exact input</summary>
          <pre className="output input">{unmasked(JSON.stringify(input, null, 2))}</pre>
        </details>
      )}
    </>
  );
}

function RequestCard({ request }: { request: Request }): ReactNode {
  const session = useViewedSession();
  const asker = useItem(session, useThread(session, request.threadId)?.parentItemId);
  const { busy, error, run } = useAction();
  const [replies, setReplies] = useState(new Map<string, Reply>());
  const [reason, setReason] = useState("");
  const questions = request.questions ?? [];
  const answered = questions.map(({ id }) => [id, valuesOf(replies.get(id))] as const);
  const complete = questions.every(({ id, optional }) => optional || valuesOf(replies.get(id)).length > 0);
  const first =
    request.options.find(({ kind }) => kind === "answer") ?? request.options.find(({ kind }) => kind === "allow");

  const choose = ({ id, kind }: Request["options"][number]): void => {
    const answer: Answer = { optionId: id };
    if (kind === "answer") answer.answers = Object.fromEntries(answered.filter(([, values]) => values.length > 0));
    if (kind.startsWith("deny") && reason.trim()) answer.message = reason.trim();
    run(async () => {
      await session.answer(request.id, answer);
      focusPrompt();
    });
  };

  const heading = request.kind === "approval" ? "Approval" : "Question";
  return (
    <section className="request" aria-label={heading}>
      <h2>
        {heading}
        {asker?.kind === "subagent" && <span className="hint"> from {asker.description}</span>}
      </h2>
      <div className="request-body">
        {questions.length === 0 && <Subject request={request} />}
        {questions.length > 0 && request.detail && <p className="plain hint">{request.detail}</p>}
        {questions.map((question) => (
          <QuestionFields
            key={question.id}
            question={question}
            reply={replies.get(question.id) ?? NO_REPLY}
            onChange={(reply) => setReplies(new Map(replies).set(question.id, reply))}
          />
        ))}
      </div>
      <fieldset className="actions" disabled={busy || session.readOnly}>
        {request.options.map((option) => (
          <button
            key={option.id}
            type="button"
            className={option === first ? "primary" : undefined}
            disabled={option.kind === "answer" && !complete}
            // The second half of a double click would land on the next request.
            onClick={({ detail: clicks }) => clicks < 2 && choose(option)}
          >
            {option.label}
          </button>
        ))}
        {request.kind === "approval" && (
          <input
            aria-label="Reason, if you deny"
            placeholder="Reason, if you deny"
            value={reason}
            onChange={({ target }) => setReason(target.value)}
          />
        )}
      </fieldset>
      <Problem message={error} />
    </section>
  );
}

/** The oldest approvals and questions that wait, from whichever thread. */
export function Requests(): ReactNode {
  const requests = useRequests(useViewedSession());
  return (
    <div className="requests" aria-live="polite">
      {requests.slice(0, SHOWN).map((request) => (
        <RequestCard key={request.id} request={request} />
      ))}
      {requests.length > SHOWN && <p className="hint">{requests.length - SHOWN} more wait after these.</p>}
    </div>
  );
}
