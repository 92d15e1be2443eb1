import type { ReactNode } from "react";
import { Icon } from "../ui/icon.tsx";

const KEY = "turnwise.theme";

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "system";
}

/** Switches to the theme that the system doesn't use, and back to following the system. */
function toggle(): void {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  if (localStorage.getItem(KEY) === other) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, other);
  applyTheme();
}

export function ThemeButton(): ReactNode {
  const label = "Switch between light and dark";
  return (
    <button type="button" className="quiet square" aria-label={label} title={label} onClick={toggle}>
      <Icon name="theme" />
    </button>
  );
}
