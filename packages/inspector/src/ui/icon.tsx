import type { ReactNode } from "react";

const PATHS = {
  alert: "M8 2.5 14 13H2zM8 6.8v2.6M8 11.2v.1",
  back: "M10 3.5 5.5 8l4.5 4.5",
  bell: "M4 11V7a4 4 0 0 1 8 0v4l1 1H3zM6.8 14h2.4",
  board: "M2.5 2.5H7V8H2.5zM9 2.5h4.5v3H9zM9 7.5h4.5v6H9zM2.5 10H7v3.5H2.5z",
  branch: "M4 2.5v5a3 3 0 0 0 3 3h6M10.5 8l2.5 2.5-2.5 2.5",
  check: "m3.5 8.5 3 3 6-7",
  chevron: "M6 3.5 10.5 8 6 12.5",
  circle: "M8 3a5 5 0 1 0 0 10A5 5 0 0 0 8 3z",
  close: "m4 4 8 8M12 4l-8 8",
  compact: "M8 1.5V6M5.5 4 8 6.2 10.5 4M8 14.5V10M5.5 12 8 9.8l2.5 2.2M2.5 8h11",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  declined: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM4.2 4.2l7.6 7.6",
  down: "M8 3v10M4 9l4 4 4-4",
  edit: "m3 13 .6-2.8 7.2-7.2L13 5.2l-7.2 7.2z",
  file: "M4 2h5l3 3v9H4zM6.2 9h3.6M8 7.2v3.6",
  image: "M2.5 3h11v10h-11zM2.5 11l3.5-3.5 3 3 1.5-1.5 3 3M10.5 6h.1",
  info: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM8 7.5v3M8 5.4v.1",
  list: "m2.5 4.5 1 1 2-2M2.5 10.5l1 1 2-2M8 4.5h5.5M8 10.5h5.5",
  menu: "M2.5 4.5h11M2.5 8h11M2.5 11.5h11",
  more: "M3.5 8h.1M8 8h.1M12.5 8h.1",
  plus: "M8 3v10M3 8h10",
  question: "M5.5 6a2.5 2.5 0 1 1 3.7 2.2C8.4 8.6 8 9 8 10M8 12.5v.1",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.4 10.4l3.1 3.1",
  stop: "M4.5 4.5h7v7h-7z",
  terminal: "m3 4.5 3.5 3.5L3 11.5M8.5 11.5H13",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM8 2.5v11M8 6l4-1.5M8 9l5.3-2M8 12l5.2-2.2",
  thought: "M6.2 13.5h3.6M8 2.5a3.8 3.8 0 0 0-2 7V11h4V9.5a3.8 3.8 0 0 0-2-7z",
  tool: "M8 2.2l5 2.9v5.8l-5 2.9-5-2.9V5.1zM3 5.1 8 8l5-2.9M8 8v5.8",
  up: "M8 13V3M4 7l4-4 4 4",
  upload: "M8 10V2.5M5 5.5l3-3 3 3M3 10v3.5h10V10",
  wake: "M9 1.8 3.5 9H8l-1 5.2L12.5 7H8z",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
