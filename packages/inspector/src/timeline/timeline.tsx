import { ROOT_THREAD } from "@turnwise/core";
import { useSelector } from "@turnwise/react";
import { type CSSProperties, memo, type ReactNode, useMemo } from "react";
import { useFold, useRemote, useViewedSession } from "../session/context.ts";
import { formatDuration, plural } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { StatusMark } from "../ui/status.tsx";
import { useClock } from "../ui/use-clock.ts";
import { type Interval, type Scale, scaleOf } from "./scale.ts";
import { changesTracks, type Lane, type Run, recordedTracksOf, type Span, type Tracks, tracksOf } from "./tracks.ts";

const TURNS_PER_PAGE = 12;
const MAX_LANES = 40;
const VISIBLE_LANES = 4;

interface Props {
  /** The thread on screen, and the turn of it that is being read. */
  threadId: string;
  reading: string | undefined;
  onPick(threadId: string, turnId?: string): void;
}

const spansOf = ({ turns, lanes }: Tracks): Span[] => [...turns, ...lanes.flatMap((lane) => lane.runs)];

/** The root turns around the one being read, counted in pages from the end, and the lanes that overlap them. */
function pageOf({ turns, lanes }: Tracks, threadId: string, reading: string | undefined) {
  const entered = lanes.find((lane) => lane.kind === "subagent" && lane.threadId === threadId)?.runs.at(-1);
  const index = turns.findLastIndex((turn) => (entered ? turn.startedAt <= entered.startedAt : turn.id === reading));
  const pagesBack = index < 0 ? 0 : Math.floor((turns.length - 1 - index) / TURNS_PER_PAGE);
  const end = turns.length - pagesBack * TURNS_PER_PAGE;
  const start = Math.max(0, end - TURNS_PER_PAGE);
  const from = turns[start]?.startedAt ?? 0;
  const to = turns[end]?.startedAt ?? Number.POSITIVE_INFINITY;
  const overlapping = lanes
    .map((lane) => ({ ...lane, runs: lane.runs.filter((run) => run.startedAt < to && (run.endedAt ?? to) >= from) }))
    .filter((lane) => lane.runs.length > 0);
  const runningLast = overlapping.toSorted((a, b) => Number(a.status === "running") - Number(b.status === "running"));
  const kept = new Set(runningLast.slice(-MAX_LANES));
  const shown = overlapping.filter((lane) => kept.has(lane));
  return { start, end, from, to, turns: turns.slice(start, end), lanes: shown, hidden: overlapping.length - kept.size };
}

function place(scale: Scale, [from, to]: Interval): CSSProperties {
  return { left: `${scale.at(from)}%`, width: `${scale.at(to) - scale.at(from)}%` };
}

interface LaneProps {
  lane: Lane;
  current: boolean;
  scale: Scale;
  intervalOf(span: Span): Interval;
  onPick: Props["onPick"];
}

function LaneRow({ lane, current, scale, intervalOf, onPick }: LaneProps): ReactNode {
  const bar = (run: Run): ReactNode => {
    const [from, to] = intervalOf(run);
    const alone = run.aloneSince === undefined ? to : Math.min(to, Math.max(from, run.aloneSince));
    const after = alone < to ? `, ${formatDuration(to - alone)} of it after its turn had ended` : "";
    return (
      <span
        key={run.id}
        className="run"
        data-status={run.status}
        style={place(scale, [from, to])}
        title={`${lane.label}: ${formatDuration(to - from)}${after}`}
      >
        <span className="run-within" style={{ flexGrow: alone - from || (alone < to ? 0 : 1) }} />
        {alone < to && <span className="run-alone" style={{ flexGrow: to - alone }} />}
      </span>
    );
  };
  return (
    <button
      type="button"
      className="lane"
      data-kind={lane.kind}
      aria-current={current || undefined}
      onClick={() => onPick(lane.threadId, lane.turnId)}
    >
      <span className="lane-name" style={{ paddingLeft: Math.min(lane.depth, 4) * 12 }}>
        <StatusMark status={lane.status} done={lane.kind === "command" ? "terminal" : undefined} />
        <span>{lane.label}</span>
      </span>
      <span className="track">{lane.runs.slice(-TURNS_PER_PAGE).map(bar)}</span>
    </button>
  );
}

/** The root's turns on one line, and under them each subagent and background command, striped where it outlives its turn. */
export const Timeline = memo(function Timeline({ threadId, reading, onPick }: Props): ReactNode {
  const session = useViewedSession();
  const hasEarlier = useRemote((remote) => remote.hasEarlier);
  const concerns = useMemo(() => changesTracks(session.state), [session]);
  const tracks = useSelector(session, session.readOnly ? recordedTracksOf : tracksOf, concerns);
  const page = useMemo(() => pageOf(tracks, threadId, reading), [tracks, threadId, reading]);
  const [open, toggle] = useFold("timeline", true);

  const spans = spansOf(page);
  const ticking = open && spans.some((span) => span.status === "running");
  const clock = useClock(ticking, 250);
  const latest = spans.reduce((time, span) => Math.max(time, span.endedAt ?? span.startedAt), 0);
  const now = ticking ? Math.max(clock, latest) : latest;
  const intervalOf = (span: Span): Interval => [
    Math.max(span.startedAt, page.from),
    Math.min(span.endedAt ?? now, page.to),
  ];
  const scale = scaleOf(spans.map(intervalOf));
  if (tracks.turns.length === 0) return null;

  const working = tracks.lanes.filter((lane) => lane.status === "running").length;
  const partings = new Set(page.lanes.flatMap((lane) => (lane.depth === 0 && lane.runs[0]?.aloneSince) || []));
  const pager = (label: string, icon: "back" | "chevron", turn: Span | undefined): ReactNode => (
    <button
      type="button"
      className="quiet square"
      aria-label={label}
      disabled={!turn}
      onClick={() => onPick(ROOT_THREAD, turn?.id)}
    >
      <Icon name={icon} />
    </button>
  );

  return (
    <section className="timeline" aria-label="Timeline">
      <div className="timeline-head">
        <button type="button" className="timeline-toggle" aria-expanded={open} onClick={toggle}>
          <Icon name="chevron" /> Timeline
        </button>
        <span className="timeline-count">
          {tracks.turns.length > TURNS_PER_PAGE && `${page.start + 1}–${page.end} of `}
          {hasEarlier && "the last "}
          {plural(tracks.turns.length, "turn")}
          {working > 0 && <span className="at-work"> · {working} at work</span>}
        </span>
        {tracks.turns.length > TURNS_PER_PAGE && pager("Earlier turns", "back", tracks.turns[page.start - 1])}
        {tracks.turns.length > TURNS_PER_PAGE && pager("Later turns", "chevron", tracks.turns[page.end])}
        {open && partings.size > 0 && (
          <span className="legend wide-only">
            <span className="run-alone" /> after its turn ended
          </span>
        )}
      </div>
      {open && (
        <div className="timeline-body">
          <div className="timeline-grid" aria-hidden="true">
            {scale.ticks.map(({ left, ms }) => (
              <span key={ms} className="tick" style={{ left: `${left}%` }}>
                {ms === 0 ? "0" : formatDuration(ms)}
              </span>
            ))}
            {[...partings].map((time) => (
              <span key={time} className="parting" style={{ left: `${scale.at(time)}%` }} />
            ))}
          </div>
          <div className="lane" aria-current={threadId === ROOT_THREAD || undefined}>
            <span className="lane-name">
              <StatusMark status={tracks.turns.at(-1)?.status === "running" ? "running" : "completed"} done="list" />
              <span>Turns</span>
            </span>
            <span className="track">
              {scale.breaks.map(({ left, width, ms }) => (
                <span
                  key={left}
                  className="pause"
                  style={{ left: `${left}%`, width: `${width}%` }}
                  title={`Idle for ${formatDuration(ms)}`}
                />
              ))}
              {page.turns.map((turn) => (
                <button
                  key={turn.id}
                  type="button"
                  className="turn"
                  data-origin={turn.origin}
                  data-status={turn.status}
                  aria-current={turn.id === reading || undefined}
                  style={place(scale, intervalOf(turn))}
                  title={`${turn.label} (${turn.status}, ${formatDuration((turn.endedAt ?? now) - turn.startedAt)})`}
                  onClick={() => onPick(ROOT_THREAD, turn.id)}
                >
                  <span>{turn.label}</span>
                </button>
              ))}
            </span>
          </div>
          {/* The height follows the session and not the page, so that the transcript doesn't move as it is scrolled. */}
          <div
            className="lanes"
            style={{ height: `calc(var(--lane) * ${Math.min(tracks.lanes.length, VISIBLE_LANES + 0.5)})` }}
          >
            {page.lanes.map((lane) => (
              <LaneRow
                key={lane.itemId}
                lane={lane}
                current={lane.kind === "subagent" && lane.threadId === threadId}
                scale={scale}
                intervalOf={intervalOf}
                onPick={onPick}
              />
            ))}
            {page.hidden > 0 && <p className="lanes-more">and {page.hidden} more, in the transcript</p>}
          </div>
        </div>
      )}
    </section>
  );
});
