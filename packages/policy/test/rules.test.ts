import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { rules } from "@turnwise/policy";
import { afterAll, describe, expect, test } from "vitest";

const root = realpathSync(mkdtempSync(join(tmpdir(), "turnwise-[policy]-")));
afterAll(() => rmSync(root, { recursive: true }));
const cwd = join(root, "project");
for (const file of ["src/a.ts", "docs/a.md", "config/.env", ".env", ".git/config", "../outside/a.ts", "../bin/rm"]) {
  mkdirSync(dirname(join(cwd, file)), { recursive: true });
  writeFileSync(join(cwd, file), "");
}
const LINKS = {
  "src/out": "../../outside",
  "src/dangling": "../../outside/new.ts",
  "src/loop": "loop",
  "docs/notes.txt": "../.env",
  "docs/source": "../src",
  lib: "../outside",
  tidy: "../bin/rm",
  "../linked": "project",
};
for (const [path, target] of Object.entries(LINKS)) symlinkSync(target, join(cwd, path));

const commands = (...list) => list.map((command) => ({ command }));
const RULES = {
  allow: [
    ...commands("npm test", "git diff", "git commit", "echo", "printf", "cat", "grep", "jq", "ls", "cd", "test", "set"),
    ...commands("xargs", "find", "sh", "ln", "tee", "timeout 60 make", "./gradlew", "export", "eval"),
    { read: "**" },
    { write: "{src,lib}/**" },
    { tool: "update_task", server: "app" },
    { tool: "search_*" },
    { fetch: "*.example.com" },
    { fetch: "https://example.org/docs/**" },
    { subagent: "Explore" },
  ],
  deny: [
    ...commands("rm", "git push", "npm publish", "git reset --hard", "chmod -Rf"),
    { read: "**/.env" },
    { read: "~/.ssh" },
    { write: ".git/**" },
    { fetch: "private.example.com" },
    { tool: "search_mail" },
  ],
};

async function verdictOn(item, ruleSet = RULES, call = {}) {
  const whole = typeof item === "string" ? { kind: "command", command: item } : item;
  const verdict = await rules(ruleSet)({ item: whole, cwd, ...call });
  return typeof verdict === "string" ? verdict : "deny";
}

const lines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("´", "`").replaceAll("§", "$"));

describe("commands", () => {
  test.each(
    lines(`
      npm test
      npm  "test" -- --watch src/*.ts "$NAME"
      npm test && git diff | grep x; ls &
      echo $(git diff) ´ls´ <(ls) "§{HOME:-none}" $((1 + 2))
      echo rm; echo 'a; rm x' # rm x
      git commit -m push
      git commit -m "$(cat <<'EOF'⏎Fix $(rm x)⏎EOF⏎)"
      npm test > src/log.txt 2>&1 < docs/a.md
      npm test &> /dev/null; echo oops >&2 > /dev/stderr
      cd src && echo x > b.ts
      (cd docs; ls); echo x > src/b.ts
      echo x > docs/source/b.ts
      set -euo pipefail; if test -f a; then ls; fi
      for file in a b; do echo "$file"; done
      ls | xargs echo rm
      find . -name '*.ts' -exec ls {} +
      sh -c 'npm test'
      timeout 60 make all
      ./gradlew build
      cat src/*.ts; jq . src/a.ts; grep -rn needle src
      echo .env >> src/ignored`),
  )("allows %j", async (line) => expect(await verdictOn(line)).toBe("allow"));

  test.each(
    lines(String.raw`
      rm -rf build
      /bin/rm x
      ~/bin/rm x
      ./tidy x
      r""m x
      \rm x
      $'\x72m' x
      r\⏎m x
      RM x
      npm test; rm x
      npm test⏎rm x
      npm test | rm x
      echo "$(rm x)"
      echo ´echo \´rm x\´´
      echo §{x:-$(rm x)}
      cat <(rm x)
      cat <<E⏎$(rm x)⏎E
      cat <<< "$(rm x)"
      A=$(rm x)
      A=1 rm x
      ls() { rm x; }; ls
      case a in a) rm x;; esac
      ! time rm x
      env -i A=1 rm x
      env -u A - rm x
      env -S 'rm x'
      env --split-string='rm x'
      sudo -u root -- rm x
      sudo -i rm x
      command exec nohup nice -n 5 timeout -s KILL 5 stdbuf -oL rm x
      sh -c 'rm x'
      bash -o pipefail -lec "sh -c 'rm x'"
      bash -O extglob -c 'rm x'
      bash <<E⏎rm x⏎E
      sudo bash <<< 'rm x'
      eval 'r''m' x
      trap 'rm x' EXIT
      su root -c 'rm x'
      ls | xargs -n 1 -I {} rm {}
      ls | xargs sh -c 'rm "$@"' _
      find . -exec echo {} \; -execdir rm {} +
      git push
      git -C dir --no-pager -c user.name=a push origin
      git --git-dir .git push
      /usr/lib/git-core/git-push
      npm --registry x publish
      git reset HEAD~ --har
      chmod -f -R 777 x
      cat .env
      cat < config/.env
      cat docs/notes.txt
      cd config && cat ./.ENV
      npm test --env-file=.env
      git diff HEAD:.env
      cat ~/.ssh/id_rsa
      echo x >> .git/config
      cd .git; echo x > config
      echo x | tee .git/hooks/pre-commit
      curl https://private.example.com/a`),
  )("denies %j", async (line) => {
    expect(await verdictOn(line)).toBe("deny");
    expect(await verdictOn(line, { ...RULES, otherwise: "allow" })).toBe("deny");
  });

  test.each(
    lines(String.raw`
      npm testing
      npm
      ./npm test
      git stash push
      git -C dir diff
      npm test && curl x
      echo $(curl x)
      sudo npm test
      sh -c 'curl x'
      ls | xargs curl
      find . -exec curl {} \;
      timeout 61 make
      cd src && ./gradlew
      CI=1 npm test
      export CI=1
      [[ -f a ]]
      # nothing
      npm test > log.txt
      { ls; } > log.txt
      > log.txt
      ls >& log.txt
      cat < ../outside/a.ts
      ls > src/../log.txt
      ls > src/out/a.ts
      ls > src/out/../a.ts
      ls > src/dangling
      ls > lib/a.ts
      cd docs && ls > src/b.ts
      cd src; ls > b.ts
      cd src || ls > b.ts
      ls || cd src && ls > b.ts
      ln -s /etc src/new && ls > src/new/passwd`),
  )("leaves %j to `otherwise`", async (line) => {
    const verdicts = ["ask", "deny", "allow"];
    expect(await Promise.all(verdicts.map((otherwise) => verdictOn(line, { ...RULES, otherwise })))).toEqual(verdicts);
  });

  test.each([
    ...lines(String.raw`
      $COMMAND x
      "$(echo rm)" x
      {rm,x}
      /bin/r? x
      npm test "
      npm test; }
      git $ACTION
      git reset $HOW
      git -c alias.x=push x
      ls | xargs git
      PATH=. npm test
      export PATH=.; npm test
      for PATH in .; do npm test; done
      printf -v PATH .; npm test
      test -v 'a[$(rm x)]'
      echo $((x))
      echo "$\⏎(ls)"
      echo §{x@P} §{!x}
      echo "§{x:-'$(ls)'}"
      echo a &> /dev/null ls
      ls >& 'src/$(ls)'
      echo rm x | sh
      sh -c "$SCRIPT"
      eval $(echo rm x)
      find . $ACTION
      ls > $FILE
      cd $WHERE && ls > src/b.ts
      for i in 1 2; do ls > src/b.ts; cd src; done
      ls 1< docs/a.md > /dev/stdout
      ls > /dev/tcp/example.com/80
      cat .en?
      cat docs/*.txt
      cat .{env,x}
      cat $(echo .env)
      echo .env | xargs cat
      grep -r SECRET config
      grep -r -A 3 SECRET`),
    "",
    "ls\0",
    `echo ${"a ".repeat(20_000)}`,
    `${"$(".repeat(5000)}ls${")".repeat(5000)}`,
    `${"sudo -Z ".repeat(200)}ls`,
  ])("never allows line %#, which a deny rule might match", async (line) => {
    expect([line, await verdictOn(line)]).toEqual([line, "ask"]);
    expect(await verdictOn(line, { ...RULES, otherwise: "allow" })).toBe("ask");
  });

  test("a denied command is found behind a line break that splits its substitution", async () => {
    expect(await verdictOn('echo "$\\\n(rm x)"')).toBe("deny");
  });

  test("a relative path starts from the command's own folder", async () => {
    const item = { kind: "command", command: "ls > b.ts" };
    expect(await verdictOn({ ...item, cwd: join(cwd, "src") })).toBe("allow");
    expect(await verdictOn({ ...item, cwd: ".git" })).toBe("deny");
  });
});

describe("other calls", () => {
  const edit = (...changes) => ({ kind: "fileChange", changes });
  const tool = (fields) => ({ kind: "tool", name: "any", ...fields });

  test.each([
    ["allow", edit({ path: "src/new/.b.ts" }, { path: join(cwd, "src/a.ts") })],
    ["allow", edit({ path: "src/a.ts", movedTo: "src/b.ts" })],
    ["ask", edit({ path: "src/a.ts" }, { path: "srcs/a.ts" })],
    ["ask", edit({ path: "src/a.ts", movedTo: "a.ts" })],
    ["ask", edit({ path: "docs/a.md", movedTo: "src/a.md" })],
    ["ask", edit({ path: "src/out/new/a.ts" })],
    ["ask", edit({ path: "docs/source/../src/a.ts" })],
    ["ask", edit({ path: "src/dangling" })],
    ["ask", edit()],
    ["deny", edit({ path: "src/../.git/config" })],
    ["deny", edit({ path: "config/.env", movedTo: "src/env.txt" })],
    ["allow", tool({ reads: ["src", "docs/a.md", "src/loop"] })],
    ["ask", tool({ reads: ["."] })],
    ["ask", tool({ reads: ["lib/a.ts"] })],
    ["ask", tool({ reads: [] })],
    ["deny", tool({ reads: ["docs/notes.txt"] })],
    ["deny", tool({ name: "search_files", reads: [join(homedir(), ".ssh/config")] })],
    ["allow", tool({ name: "update_task", server: "app" })],
    ["ask", tool({ name: "update_task", server: "other" })],
    ["allow", tool({ name: "search_docs", server: "other" })],
    ["deny", tool({ name: "search_mail" })],
    ["allow", tool({ fetches: ["https://API.example.com/a?b", "https://example.org/docs/a/b"] })],
    ["ask", tool({ fetches: ["https://example.org/docs/../admin"] })],
    ["ask", tool({ fetches: ["http://example.org/docs/a"] })],
    ["ask", tool({ fetches: ["https://a.example.com.example.net/"] })],
    ["ask", tool({ fetches: ["https://a.example.com:8443/"] })],
    ["ask", tool({ fetches: ["https://a.example.com\\@example.net/"] })],
    ["ask", tool({ fetches: [] })],
    ["deny", tool({ fetches: ["http://private.example.com.:8080/"] })],
    ["allow", { kind: "subagent", agentType: "Explore" }],
    ["ask", { kind: "subagent" }],
  ])("%s for %j", async (verdict, item) => expect(await verdictOn(item)).toBe(verdict));

  test("a session's folder may itself be behind a link", async () => {
    const call = { cwd: join(root, "linked") };
    expect(await verdictOn(edit({ path: "src/b.ts" }), RULES, call)).toBe("allow");
    expect(await verdictOn(edit({ path: join(cwd, ".git/config") }), RULES, call)).toBe("deny");
  });

  test("on another machine, links are resolved there and any folder may hold a denied file", async () => {
    const call = { cwd: "/remote/project" };
    call.realpath = (path) =>
      realpath(path.replace("/remote", root)).then(
        (real) => real.replace(root, "/remote"),
        () => undefined,
      );
    expect(await verdictOn(edit({ path: "src/b.ts" }), RULES, call)).toBe("allow");
    expect(await verdictOn(edit({ path: "src/out/b.ts" }), RULES, call)).toBe("ask");
    expect(await verdictOn(tool({ reads: ["docs/notes.txt"] }), RULES, call)).toBe("deny");
    expect(await verdictOn(tool({ reads: ["src/a.ts"] }), RULES, call)).toBe("allow");
    expect(await verdictOn(tool({ reads: ["src"] }), RULES, call)).toBe("ask");
  });
});

test("a denial names its cause", async () => {
  const judge = (command) => rules({ ...RULES, otherwise: "deny" })({ item: { kind: "command", command }, cwd });
  expect(await judge("ls; sudo rm x")).toEqual({ deny: 'The rule {"command":"rm"} denies the command rm x' });
  expect(await judge("ls; curl x")).toEqual({ deny: "No rule allows the command curl x" });
});

test.each([
  [{ allows: [] }, "allows"],
  [{ allow: [{ command: "a", read: "b" }] }, "one of the keys"],
  [{ deny: [{ command: " " }] }, "deny[0]"],
  [{ allow: [{ command: "git *" }] }, "no wildcard"],
  [{ deny: [{ command: "a | b" }] }, "one program"],
  [{ allow: [{ fetch: "ftp://example.com" }] }, "a host or a URL"],
  [{ otherwise: "maybe" }, "otherwise"],
  [null, "expected object"],
])("refuses the rules %j", (ruleSet, message) => {
  expect(() => rules(ruleSet)).toThrow(
    expect.objectContaining({ code: "invalid_argument", message: expect.stringContaining(message) }),
  );
});
