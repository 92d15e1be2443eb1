import { useCallback, useEffect, useState } from "react";

/** A value that is fetched. While it is fetched again, the last one stays. */
export interface Loading<Value> {
  value?: Value;
  error?: Error;
  loading: boolean;
  reload(): void;
}

type Load<Value> = (() => Promise<Value>) | undefined;

/** Runs `load` when it or `version` changes. The result of another `load` is never given. */
export function useLoading<Value>(load: Load<Value>, version = ""): Loading<Value> {
  const [reloads, setReloads] = useState(0);
  const [result, setResult] = useState<{ load: Load<Value>; round: string; value?: Value; error?: Error }>();
  const round = `${reloads} ${version}`;
  useEffect(() => {
    let wanted = true;
    load?.().then(
      (value) => wanted && setResult({ load, round, value }),
      (error) => wanted && setResult({ load, round, error }),
    );
    return () => {
      wanted = false;
    };
  }, [load, round]);
  const reload = useCallback(() => setReloads((count) => count + 1), []);
  const own = result?.load === load ? result : undefined;
  return { value: own?.value, error: own?.error, loading: load !== undefined && own?.round !== round, reload };
}
