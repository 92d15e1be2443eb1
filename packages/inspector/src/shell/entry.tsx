import type { SessionSummary } from "@turnwise/client";
import type { ReactNode } from "react";
import { waitsForPerson } from "../board/waiting.tsx";
import { baseName, formatAge, titleOf } from "../ui/format.ts";
import { StatusMark, WaitsTag } from "../ui/status.tsx";

/** `text` with each of the search's words marked. */
function marked(text: string, search: string): ReactNode {
  const words = search.match(/\S+/g)?.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  if (!words) return text;
  return text
    .split(new RegExp(`(${words.join("|")})`, "i"))
    .map((piece, index) => (index % 2 === 1 ? <mark key={index}>{piece}</mark> : piece));
}

/** What the list shows of one session. */
export function Entry({ session, search, now }: { session: SessionSummary; search: string; now: number }): ReactNode {
  const live = session.status === "open" && !session.readOnly;
  const title = titleOf(session);
  let standing = (
    <span className="entry-age">{session.readOnly ? "recording" : formatAge(session.updatedAt, now)}</span>
  );
  if (waitsForPerson(session)) standing = <WaitsTag />;
  else if (live && !session.idle) standing = <StatusMark status="running" />;
  return (
    <>
      <span className="entry-title">{marked(title, search)}</span>
      {standing}
      <span className="entry-place">
        {live && <span className="dot" role="img" aria-label="open" />}
        {session.forkedFrom !== undefined && "fork · "}
        {session.agent} · {baseName(session.cwd)}
      </span>
      {session.snippet && session.snippet !== title && (
        <span className="entry-snippet">{marked(session.snippet, search)}</span>
      )}
    </>
  );
}
