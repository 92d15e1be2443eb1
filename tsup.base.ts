import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Options } from "tsup";

export type Plugin = NonNullable<Options["esbuildPlugins"]>[number];

/** Writes the licences of the outside packages that a build bundles beside its output. */
export const licencesIn = (file: string): Plugin => ({
  name: "bundled-licences",
  setup(build) {
    build.initialOptions.metafile = true;
    build.onEnd(({ metafile, outputFiles }) => {
      const inputs = Object.keys(metafile?.inputs ?? {});
      const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
      const text = [...folders].flatMap(licenceOf).sort().join("\n\n");
      if (text === "") return;
      const path = resolve(build.initialOptions.outdir ?? "dist", file);
      outputFiles?.push({ path, text, contents: Buffer.from(text), hash: "" });
    });
  },
});

export const bundledLicences: Plugin = licencesIn("LICENSES.txt");

function licenceOf(folder: string): string[] {
  const { name, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  if (name === "tsup") return [];
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return [`# ${name}\n\n${file ? readFileSync(join(folder, file), "utf8").trim() : license}`];
}
