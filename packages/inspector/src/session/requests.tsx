import type { Answer, Request, RequestOption } from "@turnwise/core";
import { useItem, useRequests, useThread } from "@turnwise/react";
import { type ReactNode, useRef, useState } from "react";
import { focusPrompt } from "../drafts/prompt-field.tsx";
import { Diff } from "../text/diff.tsx";
import { diffLines } from "../text/diff-lines.ts";
import { Markdown } from "../text/markdown.tsx";
import { unmasked } from "../ui/format.ts";
import { Failed, useAction } from "../ui/use-action.tsx";
import { useCan, useViewedSession } from "./context.ts";
import { NO_REPLY, QuestionFields, valuesOf } from "./question.tsx";
import { useTypedAnswer } from "./use-typed-answer.ts";

const SHOWN = 3;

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

function Heading({ request }: { request: Request }): ReactNode {
  const session = useViewedSession();
  const asker = useItem(session, useThread(session, request.threadId)?.parentItemId);
  const count = request.questions?.length ?? 0;
  const notes = [
    asker?.kind === "subagent" && `from ${asker.description}`,
    request.server && `for ${request.server}`,
    request.needsPerson && "only a person may allow this",
    request.defaultDeny && "the agent advises against it",
    request.nonBlocking && "the agent works on meanwhile",
    session.readOnly && "not answered in this recording",
  ].filter(Boolean);
  return (
    <h2>
      {request.kind === "approval" ? "Approval" : count > 1 ? `${count} questions` : "Question"}
      {notes.length > 0 && <span className="hint"> · {notes.join(" · ")}</span>}
    </h2>
  );
}

function RequestCard({ request }: { request: Request }): ReactNode {
  const session = useViewedSession();
  const hearsReason = useCan()("denyMessage");
  const action = useAction();
  const form = useRef<HTMLFormElement>(null);
  const { replies, reason, change, forget } = useTypedAnswer(session.id, request);
  const [tried, setTried] = useState(false);
  const { questions = [], options } = request;
  const open = questions.filter(({ id, optional }) => !optional && valuesOf(replies.get(id)).length === 0);
  const ofKind = (kind: RequestOption["kind"]): RequestOption | undefined => options.find((each) => each.kind === kind);
  const suggested = ofKind("answer") ?? ofKind(request.defaultDeny ? "deny" : "allow");

  const choose = ({ id, kind }: RequestOption): void => {
    const answer: Answer = { optionId: id };
    if (kind === "answer" && open[0]) {
      setTried(true);
      const fields = form.current?.querySelectorAll(".question")[questions.indexOf(open[0])];
      fields?.querySelector("input")?.focus();
      fields?.scrollIntoView({ block: "center" });
      return;
    }
    if (kind === "answer") {
      const given = questions.map((question) => [question.id, valuesOf(replies.get(question.id))] as const);
      answer.answers = Object.fromEntries(given.filter(([, values]) => values.length > 0));
    }
    if (kind.startsWith("deny") && reason.trim()) answer.message = reason.trim();
    action.run(async () => {
      await session.answer(request.id, answer);
      forget();
      focusPrompt();
    });
  };

  // Enter in a field answers a question. In an approval the only field is the reason, so there it denies.
  const onEnter = (): void => {
    const option = ofKind("answer") ?? (reason.trim() ? ofKind("deny") : undefined);
    if (option && !action.busy && !session.readOnly) choose(option);
  };

  return (
    <section className="request" aria-label={request.kind === "approval" ? "Approval" : "Question"}>
      <form
        ref={form}
        onSubmit={(event) => {
          event.preventDefault();
          onEnter();
        }}
      >
        <Heading request={request} />
        <div className="request-body" data-kind={request.kind}>
          {questions.length === 0 && <Subject request={request} />}
          {questions.length > 0 && request.detail && <p className="plain hint">{request.detail}</p>}
          {questions.map((question) => (
            <QuestionFields
              key={question.id}
              question={question}
              reply={replies.get(question.id) ?? NO_REPLY}
              missed={tried && open.includes(question)}
              onChange={(reply) => change({ replies: new Map(replies).set(question.id, reply) })}
            />
          ))}
        </div>
        {!session.readOnly && (
          <fieldset className="actions" disabled={action.busy}>
            {options.map((option) => (
              <button
                key={option.id}
                type={option.kind === "answer" && option === suggested ? "submit" : "button"}
                className={option === suggested ? "primary" : undefined}
                onClick={option.kind === "answer" && option === suggested ? undefined : () => choose(option)}
              >
                {option.label}
              </button>
            ))}
            {request.kind === "approval" && (
              <input
                aria-label="Reason, if you deny"
                placeholder={hearsReason ? "Reason, if you deny" : "Reason (the agent won't hear it)"}
                value={reason}
                onChange={({ target }) => change({ reason: target.value })}
              />
            )}
          </fieldset>
        )}
        {reason && !hearsReason && (
          <p className="hint" role="status">
            This agent won't hear the reason, which is only kept in the transcript. To tell it, send a prompt.
          </p>
        )}
        <Failed action={action} />
      </form>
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
