/**
 * The peak resident memory of the whole process of `turnwise import`, on a transcript of 500 MB. The arguments may name
 * agents, stores, a size in MB, and `again`, which imports once more after a turn was added.
 */
import { execFile } from "node:child_process";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Row } from "../measure.ts";
import { inFolder, type Kind, onEachStore } from "../stores/setup.ts";
import { TRANSCRIPTS, type Turns } from "../stores/transcripts.ts";

const COMMAND = fileURLToPath(new URL("../../../packages/cli/dist/main.js", import.meta.url));
const TELL_PEAK = 'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';
const LIMIT_MB = 300;

/** Adds whole turns until at least `bytes` are written, and gives their number. */
function grow(path: string, turns: Turns, bytes: number): number {
  let count = 0;
  for (let written = 0; written < bytes; count++) {
    const lines = Buffer.from(turns.next().value.reduce((text, row) => `${text}${JSON.stringify(row)}\n`, ""));
    appendFileSync(path, lines);
    written += lines.length;
  }
  return count;
}

async function measure(work: string, kind: Kind, place: string, path: string, turns: number): Promise<Row> {
  const start = performance.now();
  const args = ["--import", TELL_PEAK, COMMAND, "import", path, "--store", place];
  const { stderr } = await promisify(execFile)(process.execPath, args);
  const seconds = (performance.now() - start) / 1000;
  const peak = (Number(stderr) * 1024) / 1e6;

  const store = await kind.open(place);
  const [session] = (await store.list().finally(() => store.close())).sessions;
  if (session?.turns !== turns || Number.isNaN(peak)) throw new Error(`${session?.turns} of ${turns} turns: ${stderr}`);
  const result = `${peak.toFixed(0)} MB (${session.items.toLocaleString("en")} items in ${seconds.toFixed(0)} s)`;
  return { work, result, target: `< ${LIMIT_MB} MB`, met: peak < LIMIT_MB };
}

export default function importSuite(args: string[]): Promise<Row[]> {
  const megabytes = args.map(Number).find((value) => value > 0) ?? 500;
  const named = Object.entries(TRANSCRIPTS).filter(([agent]) => args.includes(agent));
  return onEachStore(args, (kind) =>
    inFolder(async (folder) => {
      // The importers are the same for each store, so one of them is enough for the second.
      const usual = Object.entries(TRANSCRIPTS).slice(0, kind.name === "SQLite" ? undefined : 1);
      const rows: Row[] = [];
      for (const [agent, generate] of named.length > 0 ? named : usual) {
        const [path, place, turns] = [join(folder, `${agent}.jsonl`), await kind.create(), generate()];
        const count = grow(path, turns, megabytes * 1e6);
        const work = `importing ${megabytes} MB of ${agent} into ${kind.name}`;
        rows.push(await measure(work, kind, place, path, count));
        if (args.includes("again"))
          rows.push(await measure(`${work}, again`, kind, place, path, count + grow(path, turns, 1)));
        rmSync(path);
      }
      return rows;
    }),
  );
}
