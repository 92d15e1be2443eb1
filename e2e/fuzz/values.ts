/** Changes one value in a line of JSON. */
import type { Random } from "./random.ts";

interface Slot {
  parent: object;
  key: string;
  path: string;
  value: unknown;
}

const ODD_TEXTS = ["", "__proto__", "constructor", "toString", "root", "\ud83d", "\0", "../../x", "/x", "$ ", "$&"];
const ODD_NUMBERS = [0, -1, 1.5, 2 ** 31, 2 ** 53, 1e21, -1e308, 1e308];
const ODD_SHAPES: unknown[] = [null, true, false, [], [null], [[]], [{}], [""], {}, { toString: 1 }, { length: 1e9 }];
/** Long enough for a pattern that is quadratic in it to count as a hang. */
const LONG = 500_000;
/** `JSON.parse` takes this depth, and anything recursive overflows the stack on it. */
const DEEP = 20_000;
/** Stands for a value that `JSON.stringify` can't write. */
const RAW = "<raw value>";
const RAW_VALUES = [
  "1e999",
  '{"__proto__":{"polluted":true}}',
  "[".repeat(DEEP) + "]".repeat(DEEP),
  `${'{"a":'.repeat(DEEP)}1${"}".repeat(DEEP)}`,
];

function parse(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function slotsOf(parent: unknown, above = ""): Slot[] {
  if (typeof parent !== "object" || parent === null) return [];
  // A long list, such as of an agent's commands, would otherwise draw most of the changes.
  const entries = Object.entries(parent).slice(0, Array.isArray(parent) ? 4 : undefined);
  return entries.flatMap(([key, value]) => {
    const path = `${above}.${key}`;
    return [{ parent, key, path, value }, ...slotsOf(value, path)];
  });
}

/** The values that real lines have under each key. They pass the schemas, and so reach the logic behind them. */
export class Vocabulary {
  readonly #byKey = new Map<string, unknown[]>();

  constructor(readonly lines: string[]) {
    for (const { key, value } of lines.flatMap((line) => slotsOf(parse(line)))) {
      if (!this.#byKey.has(key)) this.#byKey.set(key, []);
      this.#byKey.get(key)?.push(value);
    }
  }

  pick(key: string, random: Random): unknown {
    return random.pick(this.#byKey.get(key) ?? [null]);
  }
}

function otherText(text: string, random: Random): string {
  const at = random.below(text.length + 1);
  const piece = text.slice(at, at + 1 + random.below(24));
  if (random.below(8) > 0) return random.pick([text.slice(0, at), text.slice(at), text + text, random.pick(ODD_TEXTS)]);
  const unit = random.pick([" ", "\n", piece || "a"]);
  return text.slice(0, at) + unit.repeat(LONG / unit.length) + random.pick(["x", text.slice(at)]);
}

function otherValue({ key, value }: Slot, vocabularies: Vocabulary[], random: Random): unknown {
  const roll = random.below(10);
  if (roll < 2) return undefined;
  if (roll < 5) return random.pick(vocabularies).pick(key, random);
  if (roll < 7) return random.pick(random.pick<unknown[]>([ODD_SHAPES, ODD_SHAPES, ODD_TEXTS, ODD_NUMBERS]));
  if (roll === 7) return RAW;
  if (typeof value === "string") return otherText(value, random);
  if (typeof value === "number") return random.pick([value + 1, value - 1, ...ODD_NUMBERS]);
  return Array.isArray(value) ? random.pick([[...value, ...value], value.toReversed(), value.slice(1)]) : !value;
}

function brief(json: string): string {
  return json.length > 90 ? `${json.slice(0, 70)}… (${json.length} characters)` : json;
}

/** The line with one value changed or removed, or else cut short. */
export function withOtherValue(
  line: string,
  vocabularies: Vocabulary[],
  random: Random,
): { line: string; note: string } {
  const message = parse(line);
  const slot: Slot | undefined = random.pick(slotsOf(message));
  if (!slot || random.below(20) === 0) return { line: line.slice(0, random.below(line.length)), note: "cut short" };
  const value = otherValue(slot, vocabularies, random);
  const raw = random.pick(RAW_VALUES);
  const write = (each: unknown): string => JSON.stringify(each).replace(`"${RAW}"`, raw);
  Reflect.set(slot.parent, slot.key, value);
  return { line: write(message), note: `${slot.path} ${value === undefined ? "removed" : `= ${brief(write(value))}`}` };
}
