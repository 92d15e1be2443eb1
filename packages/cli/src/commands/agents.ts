import { knownAgents } from "../agents/catalog.ts";
import { pathOf, versionOf } from "../agents/installed.ts";
import { EXIT } from "../exit.ts";
import { jsonLine, oneLine, table } from "../view/text.ts";

export async function agents({ json }: { json?: boolean }): Promise<number> {
  const found = await Promise.all(
    (await knownAgents()).map(async ({ name, title, command, install }) => {
      const path = await pathOf(command);
      return { name, title, installed: path !== undefined, path, version: path && (await versionOf(path)), install };
    }),
  );
  if (json) process.stdout.write(jsonLine(found));
  else {
    const rows = found.map(({ name, title, path, version, install }) =>
      path ? [name, title, version ?? "installed", oneLine(path)] : [name, title, "not installed", install],
    );
    process.stdout.write(table([["AGENT", "", "VERSION", "WHERE, OR HOW TO GET IT"], ...rows]));
    process.stdout.write("\nAny other ACP agent: turnwise run --agent acp [prompt] -- COMMAND...\n");
  }
  return EXIT.success;
}
