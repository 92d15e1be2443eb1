import { useEffect, useState } from "react";

/** The time, renewed every `everyMs` while `ticking`. */
export function useClock(ticking: boolean, everyMs: number): number {
  const [, tick] = useState(0);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => tick((count) => count + 1), everyMs);
    return () => clearInterval(timer);
  }, [ticking, everyMs]);
  return Date.now();
}
