/** A stretch of time, from and to. */
export type Interval = [number, number];

/** Time as a position from 0 to 100, to scale while something runs. A long pause takes a fixed, narrow width. */
export interface Scale {
  at(time: number): number;
  /** The pauses that were cut short. */
  breaks: { left: number; width: number; ms: number }[];
  /** Round times since the start, spaced so that their labels fit. */
  ticks: { left: number; ms: number }[];
}

/** The most that a pause takes, as a share of the time spent working. */
const PAUSE_SHARE = 0.03;
const TICK_SPACING = 13;
const SECOND = 1000;
const STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 43_200];

function merge(intervals: Interval[]): Interval[] {
  const merged: Interval[] = [];
  for (const [from, to] of intervals.toSorted((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else merged.push([from, Math.max(to, from + 1)]);
  }
  return merged;
}

export function scaleOf(intervals: Interval[]): Scale {
  const busy = merge(intervals);
  const origin = busy[0]?.[0] ?? 0;
  const longestPause = busy.reduce((sum, [from, to]) => sum + to - from, 0) * PAUSE_SHARE;

  let total = 0;
  const stretches = busy.map(([from, to], index) => {
    const pause = from - (busy[index - 1]?.[1] ?? from);
    const offset = total + Math.min(pause, longestPause);
    total = offset + to - from;
    return { from, to, offset, pause };
  });
  const percent = (offset: number): number => (total === 0 ? 0 : (offset / total) * 100);

  const at = (time: number): number => {
    const stretch = stretches.findLast(({ from }) => from <= time);
    return stretch ? percent(stretch.offset + Math.min(time, stretch.to) - stretch.from) : 0;
  };
  const breaks = stretches
    .filter(({ pause }) => pause > longestPause)
    .map(({ offset, pause }) => ({ left: percent(offset - longestPause), width: percent(longestPause), ms: pause }));

  const least = (total * TICK_SPACING) / 100;
  const step = Math.max(least, (STEPS.find((seconds) => seconds * SECOND >= least) ?? 0) * SECOND);
  const ticks: Scale["ticks"] = [];
  for (const { from, to } of stretches) {
    for (let ms = Math.ceil((from - origin) / step) * step; origin + ms <= to; ms += step) {
      const left = at(origin + ms);
      if (left < 95 && left - (ticks.at(-1)?.left ?? -100) >= TICK_SPACING - 1) ticks.push({ left, ms });
    }
  }
  return { at, breaks, ticks };
}
