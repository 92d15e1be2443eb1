/** Whatever the rules allow is run by the real bash, in a temporary folder whose programs only log their names. */
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rules } from "@turnwise/policy";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";

const ROUNDS = 100 * Number(process.env.TURNWISE_FUZZ || 10);
const WRAPPERS = ["bash", "sh", "env", "xargs", "find", "nice", "timeout"];
const BUILTINS = ["cd", "echo", "printf", "test", "eval", "command", "builtin", "exec", "set", "export", "read"];

const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "turnwise-bash-")));
afterAll(() => fs.rmSync(root, { recursive: true }));
const [bin, log, top] = ["bin", "log", "top"].map((name) => join(root, name));
const cwd = join(top, "a/b/project");

function install() {
  fs.mkdirSync(bin);
  for (const name of ["ok", "bad", "tool"]) {
    fs.writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $1" >> '${log}'\n`, { mode: 0o755 });
  }
  for (const name of WRAPPERS) {
    fs.symlinkSync(["/usr/bin", "/bin"].map((each) => join(each, name)).find(fs.existsSync) ?? name, join(bin, name));
  }
}

function reset() {
  fs.rmSync(top, { recursive: true, force: true });
  for (const folder of ["out", "other/out"]) fs.mkdirSync(join(cwd, folder), { recursive: true });
  fs.symlinkSync("../other", join(cwd, "out/link"));
  fs.writeFileSync(log, "");
}

function filesIn(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesIn(path) : entry.isFile() ? [path] : [];
  });
}

function run(line) {
  const env = { PATH: bin, HOME: cwd, X: "bad", Y: "a[$(bad)]" };
  // This returns once the pipes are closed, so background commands have ended too.
  const { stderr } = spawnSync(join(bin, "bash"), ["--norc", "-c", line], {
    cwd,
    env,
    input: "bad\n",
    encoding: "utf8",
  });
  const result = { ran: fs.readFileSync(log, "utf8").split("\n").filter(Boolean), written: filesIn(top), stderr };
  if (result.written.length > 0) reset();
  else fs.writeFileSync(log, "");
  return result;
}

const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const pick = (list) => fc.constantFrom(...list);
/** Each `%` in a template is a piece of its own. `%q` is that piece as one quoted word. */
const fill = (templates, piece) =>
  fc.tuple(pick(templates), piece, piece).map(([template, ...pieces]) => {
    return template.replace(/%q?/g, (mark) => (mark === "%" ? pieces.pop() : quote(pieces.pop())));
  });

// biome-ignore format: a table
const grammar = fc.letrec((tie) => ({
  simple: fc.oneof(
    { weight: 3, arbitrary: pick(["ok", "ok a", "tool safe", "echo a", "o''k", "cd out", "cd other", "cd .."]) },
    pick(["bad", "b\\ad", '"bad"', "$X", "tool risky", "tool $X", "{bad,}", "$'\\x62ad'", "echo $((Y))", "test -v $Y", "A=1 ok"]),
  ),
  wrapped: fill(["env %", "env -u A %", "nice -n 1 %", "timeout 9 %", "command %", "exec %", "xargs %", "xargs -I{} % {}",
    "find . -maxdepth 0 -exec % \\;", "builtin eval %"], tie("simple")),
  line: fc.oneof({ maxDepth: 3 }, tie("simple"), tie("wrapped"),
    fill(["%; %", "% && %", "% || %", "% | %", "% & %", "%\n%", "( % )", "{ %; }", "! %", "if %; then %; fi",
      "for i in 1 2; do %; done", "case a in a) %;; esac", "% > out/f", "% > f", "% >> out/link/f", "% >& out/f",
      "% &> out/f", "% 2>&1", "% # %", "ok() { %; }; ok"], tie("line")),
    fill(["ok $(%)", 'ok "$(%)"', "ok `%`", "ok <(%)", "ok %q", "ok '$(%)'", 'ok "\\$(%)"', "ok $'%'", "ok \\`%\\`",
      `ok \${Z:-%}`, `ok "\${Z:-'$(%)'}"`, "ok <<E\n%\nE\n", "ok <<E\n$(%)\nE\n", "ok <<'E'\n$(%)\nE\n", "ok <<-E\n\tE\n%",
      "ok <<E\nE\\\n\n%\nE\n", "ok \"$(ok <<'E'\n%\nE\n)\"", "ok <<< %q", "sh -c %q", "bash -ec %q", "eval %q", "bash <<< %q"], tie("line")),
  ),
}));

const NOISE = [..."'\"\\`$(){}#;&|<> \n\t\r*=!", "\\\n", "$(", "bad", "E"];
const edits = fc.array(fc.tuple(fc.nat(), fc.oneof(pick(NOISE), fc.constant(undefined))), { maxLength: 2 });
/** Lines of the grammar, with up to two characters added or removed. */
const anyLine = fc.tuple(grammar.line, edits).map(([line, edits]) =>
  edits.reduce((text, [position, added]) => {
    const at = position % (text.length + 1);
    return text.slice(0, at) + (added ?? "") + text.slice(added ? at : at + 1);
  }, line),
);

async function holds(ruleSet, check) {
  const policy = rules(ruleSet);
  let allowed = 0;
  const property = fc.asyncProperty(anyLine, async (command) => {
    if ((await policy({ item: { kind: "command", command }, cwd })) !== "allow") return;
    allowed++;
    check(run(command));
  });
  await fc.assert(property, { seed: 13, numRuns: ROUNDS });
  expect(allowed).toBeGreaterThan(ROUNDS / 10);
}

describe.skipIf(process.platform === "win32")("against bash", { timeout: ROUNDS * 100 }, () => {
  const listed = ["ok", "tool safe", ...WRAPPERS, ...BUILTINS].map((command) => ({ command }));

  test("the stubs show what runs and what is written", () => {
    install();
    reset();
    expect(run("ok a > f; echo $((Y))")).toMatchObject({ ran: ["ok a", "bad "], written: [join(cwd, "f")] });
  });

  test("what allow rules allow runs only those programs, and writes only those files", () =>
    holds({ allow: [...listed, { write: "out/**" }] }, ({ ran, written, stderr }) => {
      expect(ran.filter((each) => /^(bad |tool (?!safe$))/.test(each))).toEqual([]);
      expect(written.filter((path) => !path.startsWith(join(cwd, "out/")))).toEqual([]);
      expect(stderr).not.toContain("command not found");
    }));

  test("what gets past deny rules runs no denied program, and writes no denied file", () =>
    holds(
      { deny: [{ command: "bad" }, { command: "tool risky" }, { write: "other/**" }], otherwise: "allow" },
      ({ ran, written }) => {
        expect(ran.filter((each) => /^(bad |tool risky$)/.test(each))).toEqual([]);
        expect(written.filter((path) => path.startsWith(join(cwd, "other/")))).toEqual([]);
      },
    ));
});
