import { type ReactNode, useCallback, useState } from "react";
import { messageOf } from "./format.ts";
import { Icon } from "./icon.tsx";

export interface Action {
  busy: boolean;
  error: string | undefined;
  run(work: () => Promise<unknown>): void;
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
  return { busy, error, run };
}

export function Problem({ message }: { message: string | undefined }): ReactNode {
  if (!message) return null;
  return (
    <p className="problem" role="alert">
      <Icon name="alert" />
      <span>{message}</span>
    </p>
  );
}
