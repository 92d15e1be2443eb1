/**
 * A run of events as one compressed value. This is a stored format: it may gain a sibling, and never change.
 *
 * Streamed events differ only in `seq`, `at` and `text`, so those are taken out of each line and put in columns, which
 * compress far better. What is left of the line is its shape. Nothing is parsed, so any line comes back exactly.
 * Before Brotli, a pack is these lines: the steps between the times, the lengths of the texts, the texts, and then each
 * event's shape, which is empty if it is that of the event before.
 */
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { brotliCompress, brotliDecompress, constants } from "node:zlib";
import { messageOf, TurnwiseError } from "../model/errors.ts";

/** What stands for each column in a shape. JSON has no control character outside of an escape. */
const [SEQ, AT, TEXT] = ["\u0001", "\u0002", "\u0003"];
const TIME = /"at":([1-9]\d{0,14})[,}]/;
const STAMP = /","seq":([1-9]\d{0,14}),"at":([1-9]\d{0,14})\}$/y;
const TEXT_START = '"text":"';
const LINES_PER_TURN = 512;
const QUALITY = 5;
/** A larger window makes packs hardly smaller, and each thread that has compressed one keeps its memory. */
const WINDOW_BITS = 18;

/** The events from `first` to `last`, compressed. */
export interface Pack {
  first: number;
  last: number;
  data: Uint8Array;
}

export async function packEvents(first: number, lines: string[]): Promise<Pack> {
  const [steps, lengths, texts, shapes]: [number[], number[], string[], string[]] = [[], [], [], []];
  let [lastTime, lastShape] = [0, ""];
  /** What the last line had before its text, if only its stamp came after that. */
  let lastHead: string | undefined;
  for (let index = 0; index < lines.length; index++) {
    if (index % LINES_PER_TURN === LINES_PER_TURN - 1) await nextTurn();
    const line = lines[index] as string;
    let shape = line;
    const start = line.indexOf(TEXT_START) + TEXT_START.length;
    if (start >= TEXT_START.length) {
      let end = line.indexOf('"', start);
      while (end > 0 && line[end - 1] === "\\") end = line.indexOf('"', end + 1);
      if (end < 0) end = line.length;
      texts.push(line.slice(start, end));
      lengths.push(end - start);
      const head = line.slice(0, start);
      STAMP.lastIndex = end;
      const stamp = STAMP.exec(line);
      // Most lines are deltas, whose shape need not be built to see that it is the last one's.
      if (stamp && Number(stamp[1]) === first + index) {
        if (head !== lastHead) lastShape = `${head}${TEXT}",${SEQ},"at":${AT}}`;
        shapes.push(head === lastHead ? "" : lastShape);
        steps.push(Number(stamp[2]) - lastTime);
        lastTime = Number(stamp[2]);
        lastHead = head;
        continue;
      }
      shape = head + TEXT + line.slice(end);
    }
    lastHead = undefined;
    const time = TIME.exec(shape);
    if (time) {
      const digits = time[1] as string;
      const from = time.index + '"at":'.length;
      steps.push(Number(digits) - lastTime);
      lastTime = Number(digits);
      shape = shape.slice(0, from) + AT + shape.slice(from + digits.length);
    }
    shape = shape.replace(`"seq":${first + index}`, SEQ);
    shapes.push(shape === lastShape ? "" : shape);
    lastShape = shape;
  }
  const columns = [steps.join(), lengths.join(), texts.join(""), shapes.join("\n")].join("\n");
  const params = {
    [constants.BROTLI_PARAM_LGWIN]: WINDOW_BITS,
    [constants.BROTLI_PARAM_QUALITY]: QUALITY,
    [constants.BROTLI_PARAM_SIZE_HINT]: columns.length,
  };
  return { first, last: first + lines.length - 1, data: await promisify(brotliCompress)(columns, { params }) };
}

async function unpack({ first, last, data }: Pack, after: number, through: number): Promise<string[]> {
  const columns = await promisify(brotliDecompress)(data).catch((cause) => {
    const message = `The store is damaged: a session's events ${first} to ${last} can't be read (${messageOf(cause)}).`;
    throw new TurnwiseError("store_error", message, { cause });
  });
  const [stepList, lengthList, texts = "", ...shapes] = columns.toString().split("\n");
  const [steps, lengths]: [number[], number[]] = [JSON.parse(`[${stepList}]`), JSON.parse(`[${lengthList}]`)];
  const lines: string[] = [];
  let [shape, time, offset, step, length] = ["", 0, 0, 0, 0];
  for (let seq = first; seq <= Math.min(last, through); seq++) {
    shape = shapes[seq - first] || shape;
    const start = offset;
    if (shape.includes(AT)) time += steps[step++] ?? 0;
    if (shape.includes(TEXT)) offset += lengths[length++] ?? 0;
    if (seq <= after) continue;
    const stamped = shape.replace(SEQ, `"seq":${seq}`).replace(AT, `${time}`);
    lines.push(stamped.replace(TEXT, () => texts.slice(start, offset)));
    if (lines.length % LINES_PER_TURN === 0) await nextTurn();
  }
  return lines;
}

/** For a driver that packs: the events from `after + 1` to `through`, out of the rows and the packs that hold them. */
export async function unpackEvents(
  after: number,
  through: number,
  rows: [seq: number, line: string][],
  packs: Pack[],
): Promise<string[]> {
  const runs = rows.map(([first, line]) => ({ first, lines: [line] }));
  for (const pack of packs) runs.push({ first: pack.first, lines: await unpack(pack, after, through) });
  return runs.sort((a, b) => a.first - b.first).flatMap(({ lines }) => lines);
}
