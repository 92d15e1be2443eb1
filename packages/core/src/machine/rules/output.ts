/** Joins the shell module to command items (rules 11 to 14). */
import type { FactOf } from "../../contract/fact.ts";
import type { ItemOf } from "../../model/item.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Parts } from "../parts.ts";
import type { ItemRecord } from "../records.ts";
import { type OutputTarget, ShellOutput } from "../shell/output.ts";

const RANK = { text: 0, field: 1, terminal: 2 };

class Target implements OutputTarget {
  constructor(
    private readonly parts: Parts,
    private readonly record: ItemRecord,
    private readonly field: "output" | "stderr",
  ) {}

  command(): { command: string; cwd: string } {
    const item = this.#item();
    return { command: item?.command ?? "", cwd: item?.cwd ?? this.parts.log.info.cwd };
  }

  current(): string {
    return this.#item()?.[this.field] ?? "";
  }

  append(text: string, drop: number): void {
    this.parts.log.appendToItem(this.record, this.field, text, drop);
  }

  replace(text: string): void {
    this.parts.log.patchItem(this.record, { [this.field]: text });
  }

  #item(): ItemOf<"command"> | undefined {
    return this.parts.log.item(this.record.id) as ItemOf<"command"> | undefined;
  }
}

function isTruncated({ stdout, stderr }: ItemRecord): boolean {
  return stdout?.truncated === true || stderr?.truncated === true;
}

function open(parts: Parts, item: ItemRecord, field: "output" | "stderr"): ShellOutput {
  return new ShellOutput(new Target(parts, item, field), parts.maxOutputBytes ?? LIMITS.outputBytes);
}

export function addOutput(parts: Parts, item: ItemRecord, fact: FactOf<"output">): void {
  const truncated = isTruncated(item);
  if (fact.stderr) item.stderr ??= open(parts, item, "stderr");
  else item.stdout ??= open(parts, item, "output");
  (fact.stderr ? item.stderr : item.stdout)?.push(fact);
  if (isTruncated(item) !== truncated) parts.log.patchItem(item, { truncated: !truncated });
}

export function addToolOutput(parts: Parts, item: ItemRecord, fact: FactOf<"output">): void {
  const text = [fact.text].flat().join("");
  const current = parts.log.item(item.id);
  if (current?.kind !== "tool" || text === "") return;
  if (current.output) parts.log.appendToItem(item, "output", text, 0);
  else parts.log.patchItem(item, { output: text });
}

export function flushOutput(parts: Parts, item: ItemRecord): void {
  const truncated = isTruncated(item);
  item.stdout?.flush();
  item.stderr?.flush();
  if (isTruncated(item) !== truncated) parts.log.patchItem(item, { truncated: !truncated });
}

export function setExit(parts: Parts, item: ItemRecord, { code, source }: FactOf<"exit">): void {
  const known = item.exit;
  if (known && known.rank >= RANK[source]) return;
  item.exit = { code, rank: RANK[source] };
  if (known?.code !== code) parts.log.patchItem(item, { exitCode: code });
}
