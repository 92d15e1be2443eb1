import { braceExpand, Minimatch } from "minimatch";

const OPTIONS = { dot: true, nocomment: true, nonegate: true, noext: true, nobrace: true, platform: "linux" } as const;

/** Matches one name. A deny rule ignores case, as some file systems do. */
export function nameMatcher(pattern: string, nocase = false): (name: string) => boolean {
  const matchers = braceExpand(pattern).map((each) => new Minimatch(each, { ...OPTIONS, nocase }));
  return (name) => /^\*\*?$/.test(pattern) || matchers.some((matcher) => matcher.match(name));
}

export function hasWildcard(name: string): boolean {
  return /[*?[]/.test(name);
}

/** The fixed text before the first wildcard and after the last. */
function endsOf(glob: string): [start: string, end: string] {
  const pieces = glob.toLowerCase().split(/[*?[\]]/);
  return [pieces[0] ?? "", pieces.at(-1) ?? ""];
}

/** Whether a name that a shell's glob matches could also be, or match, `other`. It errs toward yes. */
export function mayOverlap(shellGlob: string, other: string): boolean {
  if (other.startsWith(".") && !shellGlob.startsWith(".")) return false;
  const [start, end] = endsOf(shellGlob);
  const [otherStart, otherEnd] = endsOf(other);
  if (!hasWildcard(other)) return otherStart.startsWith(start) && otherEnd.endsWith(end);
  return (
    (start.startsWith(otherStart) || otherStart.startsWith(start)) && (end.endsWith(otherEnd) || otherEnd.endsWith(end))
  );
}

interface Step {
  text: string;
  matches(name: string): boolean;
}

/** A glob of paths, part of the way through one: it holds each place in the glob that the names so far can lead to. */
export class Glob {
  readonly #places: number[];

  private constructor(
    private readonly steps: Step[],
    places: number[],
  ) {
    const reached = new Set(places);
    for (const place of reached) if (steps[place]?.text === "**") reached.add(place + 1);
    this.#places = [...reached];
  }

  /** The names of a folder, which are taken as they are, and then those of a pattern. */
  static of(folder: string[], pattern: string[], nocase: boolean): Glob {
    const fold = (name: string): string => (nocase ? name.toLowerCase() : name);
    const fixed = folder.map((name) => ({
      text: name.replaceAll("*", "?"),
      matches: (other: string) => fold(other) === fold(name),
    }));
    return new Glob([...fixed, ...pattern.map((text) => ({ text, matches: nameMatcher(text, nocase) }))], [0]);
  }

  /** The path so far matches. */
  get matched(): boolean {
    return this.#places.includes(this.steps.length);
  }

  /** A path below this one could match. */
  get goesOn(): boolean {
    return this.#places.some((place) => place < this.steps.length);
  }

  /** With `asGlob`, a name that has a wildcard stands for all that a shell could expand it to. */
  after(names: string[], asGlob = false): Glob {
    return names.reduce((glob: Glob, name) => {
      const places = glob.#places.flatMap((place) => {
        const step = this.steps[place];
        if (step?.text === "**") return [place];
        return step && (asGlob && hasWildcard(name) ? mayOverlap(name, step.text) : step.matches(name))
          ? [place + 1]
          : [];
      });
      return new Glob(this.steps, places);
    }, this);
  }
}
