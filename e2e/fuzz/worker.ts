/** Fuzzes one kind of target. It is a process of its own, so that the test can cap its memory and end a hang. */
import { applyEdits, type Edit, editsOf } from "./edits.ts";
import { traceOf } from "./faults.ts";
import { Random } from "./random.ts";
import { decoders, importers, reader, type Target } from "./targets.ts";

/** What the test asks for, as JSON in the first argument. */
export interface Order {
  kind: "decoders" | "importers" | "reader";
  /** Changed copies of each file. */
  rounds: number;
  seed: string;
  /** Only the files whose name has this in it. */
  only: string;
  /** An empty folder. */
  scratch: string;
}

/** A case that is about to run, or what one has found. */
export type News = { trying: string } | { found: string };

function tell(news: News): Promise<unknown> {
  return new Promise((resolve) => process.send?.(news, resolve));
}

function describe(name: string, edits: Edit<object>[]): string {
  return [name, ...edits.map(({ note }) => note)].join("\n  ");
}

async function attempt(target: Target, name: string, edits: Edit<object>[]): Promise<string | undefined> {
  await tell({ trying: describe(name, edits) });
  return target.run(applyEdits(target.entries, edits)).catch(traceOf);
}

/** A fault without its numbers and ids, so that one cause is reported once. */
function kindOf(fault: string | undefined): string | undefined {
  return fault?.replace(/\S*\d\S*/g, (word) => (word.startsWith("packages") ? word : "#"));
}

const { kind, rounds, seed, only, scratch }: Order = JSON.parse(process.argv[2] ?? "");
const known = new Set<unknown>([undefined]);
const targets: Iterable<Target> | AsyncIterable<Target> = { decoders, importers, reader }[kind](scratch);
for await (const target of targets) {
  for (let round = 1; round <= rounds && target.name.includes(only); round++) {
    const name = `${target.name}, seed ${seed}, round ${round}`;
    let edits = editsOf(target, new Random(name));
    let fault = await attempt(target, name, edits);
    if (known.has(kindOf(fault))) continue;
    known.add(kindOf(fault));
    for (const edit of edits) {
      const fewer = edits.filter((each) => each !== edit);
      const still = await attempt(target, name, fewer);
      if (kindOf(still) === kindOf(fault)) [edits, fault] = [fewer, still];
    }
    await tell({ found: `${fault}\n  in ${describe(name, edits)}` });
  }
}
