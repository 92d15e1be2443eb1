import { type RefObject, useCallback, useLayoutEffect, useRef, useState } from "react";

const NEAR_END = 8;

export interface Follow {
  following: boolean;
  /** Starts or stops following. Starting goes to the end. */
  follow(on: boolean): void;
}

/** Keeps a scroller at its end while its content grows, until the reader scrolls up or opens something in it. */
export function useFollow(scroller: RefObject<HTMLElement | null>): Follow {
  const [following, setFollowing] = useState(true);
  const last = useRef({ following: true, top: 0, height: 0 });

  const follow = useCallback(
    (on: boolean) => {
      const element = scroller.current;
      if (!element) return;
      if (on) element.scrollTop = element.scrollHeight;
      last.current = { following: on, top: element.scrollTop, height: element.scrollHeight };
      setFollowing(on);
    },
    [scroller],
  );

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const atEnd = (): boolean => element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END;
    const onScroll = (): void => {
      // Content that shrinks also moves the position up, and that is not the reader's doing.
      const movedUp = element.scrollTop < last.current.top && element.scrollHeight >= last.current.height;
      if (atEnd()) follow(!movedUp || last.current.following);
      else if (movedUp || !last.current.following) follow(false);
    };
    const onClick = ({ target }: MouseEvent): void => {
      if (target instanceof Element && target.closest("[aria-expanded=false]")) follow(false);
    };
    const observer = new ResizeObserver(() => (last.current.following || atEnd()) && follow(true));
    observer.observe(element);
    for (const child of element.children) observer.observe(child);
    element.addEventListener("scroll", onScroll, { passive: true });
    element.addEventListener("click", onClick);
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", onScroll);
      element.removeEventListener("click", onClick);
    };
  }, [scroller, follow]);

  return { following, follow };
}
