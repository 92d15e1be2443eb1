import type { Item } from "@turnwise/core";
import { type Action, type FileAction, unclear } from "./action.ts";
import { readLine } from "./shell/line.ts";

function file(type: FileAction["type"], text: string, use: FileAction["use"] = "certain"): FileAction {
  // Some agents' file tools expand a leading `~`.
  return { type, path: { text, form: /^~(\/|$)/.test(text) ? "home" : "literal" }, folders: ["."], use, deep: true };
}

/** What a call does. A tool that neither reads nor fetches has no actions. */
export function actionsOf(item: Item, cwd: string): Action[] {
  switch (item.kind) {
    case "command":
      return readLine(item.command, item.cwd && item.cwd !== cwd ? item.cwd : ".");
    case "fileChange":
      if (item.changes.length === 0) return [unclear("a change to files that it doesn't name")];
      // A file that is moved can be read under its new name.
      return item.changes.flatMap(({ path, movedTo }) =>
        movedTo === undefined
          ? [file("write", path)]
          : [file("write", path), file("write", movedTo), file("read", path, "likely")],
      );
    case "tool": {
      const { reads = [], fetches } = item;
      const urls = fetches?.length === 0 ? [undefined] : (fetches ?? []);
      return [
        ...reads.map((path) => file("read", path)),
        ...urls.map((url): Action => ({ type: "fetch", url, use: "certain" })),
      ];
    }
    default:
      return [];
  }
}
