/** Joins the shell module to command items (rules 11 to 14). */
import type { FactOf } from "../contract/fact.ts";
import type { ItemOf } from "../model/item.ts";
import { LIMITS } from "../model/limits.ts";
import { appendToItem, patchItem } from "./patches.ts";
import type { ItemRecord } from "./records.ts";
import { type OutputTarget, ShellOutput } from "./shell/output.ts";
import type { World } from "./world.ts";

const RANK = { text: 0, field: 1, terminal: 2 };

class Target implements OutputTarget {
  constructor(
    private readonly world: World,
    private readonly record: ItemRecord,
    private readonly field: "output" | "stderr",
  ) {}

  command(): { command: string; cwd: string } {
    const item = this.#item();
    return { command: item?.command ?? "", cwd: item?.cwd ?? this.world.info.cwd };
  }

  current(): string {
    return this.#item()?.[this.field] ?? "";
  }

  append(text: string, drop: number): void {
    appendToItem(this.world, this.record, this.field, text, drop);
  }

  replace(text: string): void {
    patchItem(this.world, this.record, { [this.field]: text });
  }

  #item(): ItemOf<"command"> | undefined {
    return this.world.options.sink.item(this.record.id) as ItemOf<"command"> | undefined;
  }
}

function isTruncated({ stdout, stderr }: ItemRecord): boolean {
  return stdout?.truncated === true || stderr?.truncated === true;
}

function open(world: World, item: ItemRecord, field: "output" | "stderr"): ShellOutput {
  return new ShellOutput(new Target(world, item, field), world.options.maxOutputBytes ?? LIMITS.outputBytes);
}

export function addOutput(world: World, item: ItemRecord, fact: FactOf<"output">): void {
  const truncated = isTruncated(item);
  if (fact.stderr) item.stderr ??= open(world, item, "stderr");
  else item.stdout ??= open(world, item, "output");
  (fact.stderr ? item.stderr : item.stdout)?.push(fact);
  if (isTruncated(item) !== truncated) patchItem(world, item, { truncated: !truncated });
}

export function flushOutput(world: World, item: ItemRecord): void {
  const truncated = isTruncated(item);
  item.stdout?.flush();
  item.stderr?.flush();
  if (isTruncated(item) !== truncated) patchItem(world, item, { truncated: !truncated });
}

export function setExit(world: World, item: ItemRecord, { code, source }: FactOf<"exit">): void {
  const known = item.exit;
  if (known && known.rank >= RANK[source]) return;
  item.exit = { code, rank: RANK[source] };
  if (known?.code !== code) patchItem(world, item, { exitCode: code });
}
