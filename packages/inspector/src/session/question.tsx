import type { Question } from "@turnwise/core";
import { type ReactNode, useId } from "react";

export interface Reply {
  picked: string[];
  typed: string;
}

export const NO_REPLY: Reply = { picked: [], typed: "" };
export const valuesOf = ({ picked, typed }: Reply = NO_REPLY): string[] =>
  typed.trim() ? [...picked, typed.trim()] : picked;

interface QuestionProps {
  question: Question;
  reply: Reply;
  /** An answer was sent without this one. */
  missed: boolean;
  onChange(reply: Reply): void;
}

export function QuestionFields({ question, reply, missed, onChange }: QuestionProps): ReactNode {
  const name = useId();
  const pick = (label: string, on: boolean): void => {
    if (!question.multiple) onChange({ picked: [label], typed: "" });
    else onChange({ ...reply, picked: on ? [...reply.picked, label] : reply.picked.filter((each) => each !== label) });
  };
  return (
    <fieldset className="question">
      <legend className="plain">
        {question.text} {question.optional && <span className="hint">optional</span>}
        {missed && (
          <span className="tag" data-tone="bad" role="alert">
            needs an answer
          </span>
        )}
      </legend>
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
          type={question.secret ? "password" : "text"}
          autoComplete="off"
          aria-label={`Your own answer to: ${question.text}`}
          placeholder={question.choices.length > 0 ? "Something else" : "Your answer"}
          value={reply.typed}
          onChange={({ target }) => onChange({ picked: question.multiple ? reply.picked : [], typed: target.value })}
        />
      )}
    </fieldset>
  );
}
