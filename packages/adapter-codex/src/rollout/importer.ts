import { TurnwiseError } from "@turnwise/core";
import type { Fact, Importer } from "@turnwise/core/adapter";
import { CAPABILITIES } from "../options.ts";
import { Children } from "./children.ts";
import { Files } from "./files.ts";
import { ThreadReader } from "./reader.ts";
import { headerOf, isChild } from "./rows.ts";
import { unzstd } from "./zstd.ts";

/**
 * Reads the rollout files that Codex keeps in `~/.codex/sessions`, with those of their subagents.
 *
 * @example
 * const state = await readTranscript([codexImporter], path);
 */
export const codexImporter: Importer = {
  contract: 1,
  name: "codex",
  capabilities: CAPABILITIES,
  decompress: { ".zst": unzstd },
  identify(rows) {
    // A fork repeats its parent's header after its own.
    const header = rows.map(headerOf).find(Boolean);
    return header && { id: header.id, cwd: header.cwd, child: isChild(header) };
  },
  async read(context) {
    const report = (fact: Fact): void => context.report(fact);
    const files = new Files(context);
    const header = await files.header(context.path);
    if (!header) throw new TurnwiseError("invalid_argument", `${context.path} is not a rollout of Codex.`);
    const { id, cli_version: version } = header;
    report({ type: "info", agentSessionId: id, resumeToken: id, agentVersion: version ?? undefined });
    const root = new ThreadReader(report, header, new Children(report, files, id));
    await files.each(context.path, (row) => root.read(row));
    root.finish();
    report({ type: "info", title: await files.name(id) });
  },
};
