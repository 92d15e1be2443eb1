import { type ReactNode, useContext } from "react";
import { WaitingContext } from "../board/waiting.tsx";
import { Icon } from "../ui/icon.tsx";
import { useServer } from "./server.ts";

/** Opens the session list on a screen too narrow to keep it in view. It is marked while a session waits. */
export function DrawerButton(): ReactNode {
  const { openDrawer } = useServer();
  const waiting = useContext(WaitingContext);
  return (
    <button
      type="button"
      className="quiet square narrow-only drawer-button"
      aria-label="Show sessions"
      data-waits={waiting > 0 || undefined}
      onClick={openDrawer}
    >
      <Icon name="menu" />
    </button>
  );
}
