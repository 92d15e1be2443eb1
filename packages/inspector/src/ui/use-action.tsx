import { type MouseEvent, type ReactNode, useCallback, useState } from "react";
import { messageOf, readable } from "./errors.ts";
import { Icon } from "./icon.tsx";

export interface Action {
  busy: boolean;
  error: string | undefined;
  run(work: () => Promise<unknown>): void;
  dismiss(): void;
}

/** Runs what a control asks for, and keeps its failure to show beside that control. */
export function useAction(): Action {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const run = useCallback(async (work: () => Promise<unknown>) => {
    setBusy(true);
    setError(undefined);
    try {
      await work();
    } catch (failure) {
      setError(messageOf(failure));
    } finally {
      setBusy(false);
    }
  }, []);
  return { busy, error, run, dismiss: () => setError(undefined) };
}

/** For `onClickCapture`, around buttons that go away when they act: a second click would land on what takes their place. */
export function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target instanceof Element && event.target.closest("button"))) return;
  event.preventDefault();
  event.stopPropagation();
}

export function Problem({ message, onDismiss }: { message: string | undefined; onDismiss?(): void }): ReactNode {
  if (!message) return null;
  return (
    <p className="problem" role="alert">
      <Icon name="alert" />
      <span className="plain">{readable(message)}</span>
      {onDismiss && (
        <button type="button" className="quiet small" aria-label="Dismiss" onClick={onDismiss}>
          <Icon name="close" />
        </button>
      )}
    </p>
  );
}

/** An action's failure, until it is dismissed or the action runs again. */
export function Failed({ action }: { action: Action }): ReactNode {
  return <Problem message={action.error} onDismiss={action.dismiss} />;
}
