import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { command, end, endTurn, exit, inTurn, output } from "../harness.ts";

const echo = { echo: true };
const append = (text, more) => output("c", "append", text, more);
const view = (text, more) => output("c", "view", text, more);
const final = (text, more) => output("c", "final", text, more);
const running = (line = "ls", options = {}) => inTurn(options).say(command("c", { command: line }));
const after = (line, ...facts) => running(line).say(facts, end("c")).item("c");

describe("rule 11: appends, views and the final stdout", () => {
  test.each([
    ["appends add up", [append("a"), append(["b", "c"])], "abc"],
    ["a view replaces", [view("ab"), view("abc"), view("bcd")], "bcd"],
    ["an append follows a view", [append("x"), view("ab"), append("c")], "abc"],
    ["a final stdout replaces what was live", [append("live"), final("ab")], "ab"],
    ["an empty final stdout replaces it too", [append("live"), final("")], ""],
    ["later appends and views are ignored", [append("a"), final("ab"), append("b"), view("abb")], "ab"],
    ["a result with no stdout keeps what was live", [append("a\n")], "a\n"],
    ["of two final ones the longer stays", [final("ab"), final("abc"), final("xyz"), final("a")], "abc"],
    ["an empty view says nothing", [append("a"), view("")], "a"],
  ])("%s", (_, facts, expected) => {
    expect(after("ls", ...facts).output).toBe(expected);
  });

  test("a view that grows costs only its growth", () => {
    const run = running().say(view("a"), view("ab"), view("ab"), final("abc"));
    expect(run.ofType("item.delta").map(({ text }) => text)).toEqual(["a", "b", "c"]);
    expect(run.ofType("item.updated")).toEqual([]);
  });
});

describe("rule 12: the echo", () => {
  test.each([
    ["with no separator", "ls", "$ lsREADME.md", "README.md"],
    ["with one line break, and only one", "ls", "$ ls\n\nREADME.md", "\nREADME.md"],
    ["with CRLF", "ls", "$ ls\r\nREADME.md", "README.md"],
    ["before a lone carriage return", "ls", "$ ls\rx", "\rx"],
    ["over lines with CRLF", "a\nb", "$ a\r\nb\r\nout", "out"],
    ["once", "ls", "$ ls\n$ ls\n", "$ ls\n"],
    ["alone", "ls", "$ ls", ""],
    ["with a relative path resolved", "cat ./a/../b.txt", "$ cat /project/b.txtout", "out"],
    ["with a path above the root resolved", "ls ../../..", "$ ls /\nout", "out"],
    ["with a folder resolved", "ls 'src/' lib/", "$ ls '/project/src/' /project/lib\nout", "out"],
    ["only where it matches", "ls -l", "$ ls -a\n", "$ ls -a\n"],
    ["only where it is whole", "ls -l", "$ ls", "$ ls"],
    ["only at the start", "ls", " $ ls", " $ ls"],
    ["never for an absolute path", "ls /a", "$ ls /project/a", "$ ls /project/a"],
  ])("is removed %s", (_, line, wire, expected) => {
    const characters = [...wire].map((each) => append(each, echo));
    const views = [...wire].map((_, i) => view(wire.slice(0, i + 1), echo));
    for (const facts of [
      [append(wire, echo)],
      characters,
      views,
      [final(wire, echo)],
      [...characters, final(wire, echo)],
    ]) {
      expect(after(line, ...facts).output).toBe(expected);
    }
  });

  test("resolves paths against the command's own folder, on Windows too", () => {
    const run = inTurn().say(command("c", { command: "type ..\\a/b.txt", cwd: "C:\\work\\app\\" }));
    expect(run.say(final("$ type C:\\work\\a\\b.txt\r\nout", echo)).item("c").output).toBe("out");
  });

  test("as a block of its own takes no line break with it", () => {
    expect(after("ls", view(["$ ls", "\nREADME.md"], echo)).output).toBe("\nREADME.md");
    expect(after("ls", view(["$ ls\n", "\nREADME.md"], echo)).output).toBe("\nREADME.md");
    expect(after("ls", view(["$ l", "s\nREADME.md"], echo)).output).toBe("README.md");
  });

  test("with more in its block is no block of its own, and nor is a part of it", () => {
    expect(after("ls", view(["$ lsa", "\nb"], echo)).output).toBe("a\nb");
    expect(after("ls -l", view(["$ ls", "x"], echo)).output).toBe("$ lsx");
  });

  test("is not resolved where no folder is known, or where a backslash is no separator", () => {
    expect(running("ls a", { cwd: "" }).say(final("$ ls /a", echo)).item("c").output).toBe("$ ls /a");
    expect(after("ls a\\b", final("$ ls /project/a\\b\nx", echo)).output).toBe("x");
  });

  test("takes evidence: with none, output that looks like one is kept", () => {
    for (const piece of [append, view, final]) expect(after("ls", piece("$ ls\nx")).output).toBe("$ ls\nx");
  });

  test("is not looked for once output has begun", () => {
    expect(after("ls", append("a"), append("$ ls", echo)).output).toBe("a$ ls");
    expect(after("ls", append("$ ls\n", echo), append("$ ls", echo)).output).toBe("$ ls");
  });

  test("never flashes by", () => {
    const run = running("ls -l").say([..."$ ls -l\r\nok"].map((each) => append(each, echo)));
    expect(run.ofType("item.delta").map(({ text }) => text)).toEqual(["o", "k"]);
  });

  test("that was in doubt is given out when the turn ends, or when late news ends the command", () => {
    expect(running("ls -l").say(append("$ l", echo), endTurn("failed")).item("c").output).toBe("$ l");
    for (const ending of [end("c"), exit("c", 0)]) {
      expect(running("ls -l").say(endTurn("failed"), append("$ l", echo), ending).item("c").output).toBe("$ l");
    }
  });
});

describe("rule 13: nothing is invented", () => {
  test("an unknown exit code is null, and stderr is absent", () => {
    expect(after("ls")).toEqual(
      expect.objectContaining({ status: "completed", exitCode: null, output: "", truncated: false }),
    );
    expect(after("ls")).not.toHaveProperty("stderr");
  });

  test("stderr is separate where the agent separates it", () => {
    expect(after("ls", append("a"), append("e", { stderr: true }), final("ab"))).toMatchObject({
      output: "ab",
      stderr: "e",
    });
  });

  test("a terminal's exit beats a field, which beats text, in any order", () => {
    const [text, field, terminal] = [exit("c", 1, "text"), exit("c", 2, "field"), exit("c", 3, "terminal")];
    expect(after("ls", text, field, text, exit("c", 9, "field")).exitCode).toBe(2);
    expect(after("ls", field, terminal, field, text).exitCode).toBe(3);
  });

  test("an exit while the echo is in doubt gives none of it out", () => {
    const run = running("ls -l").say(
      append("$ l", echo),
      exit("c", 0),
      exit("c", 0, "terminal"),
      append("s -l\nok", echo),
    );
    expect([run.item("c").output, run.ofType("item.updated").length]).toEqual(["ok", 1]);
  });

  test("a nonzero exit is failed whatever the agent called it, and ends nothing by itself", () => {
    expect(running().say(exit("c", 1)).status("c")).toBe("running");
    expect(after("ls", exit("c", 1)).status).toBe("failed");
    expect(running().say(end("c"), exit("c", -1)).status("c")).toBe("failed");
    expect(running().say(exit("c", 0), end("c", "failed")).status("c")).toBe("failed");
  });
});

describe("rule 14: output is bounded", () => {
  const bounded = (maxOutputBytes, ...facts) =>
    running("ls", { maxOutputBytes })
      .say(...facts)
      .item("c");

  test("the last 256 KiB are kept by default", () => {
    const full = "x".repeat(256 * 1024);
    expect(after("ls", final(full))).toMatchObject({ output: full, truncated: false });
    expect(after("ls", append("<"), append(full))).toMatchObject({ output: full, truncated: true });
  });

  test("a huge chunk is never an event, and text that was held back counts too", () => {
    const run = running("a long command", { maxOutputBytes: 4 }).say(append("0123456789"));
    expect(run.ofType("item.delta")).toEqual([expect.not.objectContaining({ drop: expect.anything() })]);
    expect(run.ofType("item.delta")[0].text).toBe("6789");
    const held = running("a long command", { maxOutputBytes: 4 }).say(append("$ a long", echo), end("c"));
    expect(held.item("c")).toMatchObject({ output: "long", truncated: true });
  });

  test("the cut is on a character boundary", () => {
    expect(bounded(7, final("a😀😀"))).toMatchObject({ output: "😀", truncated: true });
    expect(bounded(7, append("\ud83d"), append("\ude00"), append("😀"))).toMatchObject({
      output: "😀",
      truncated: true,
    });
  });

  test("an agent's own cut is marked, until a whole final stdout comes", () => {
    const cut = { truncated: true };
    for (const piece of [append, view, final]) expect(after("ls", piece("a", cut)).truncated).toBe(true);
    expect(after("ls", view("a", cut), final("abc")).truncated).toBe(false);
    expect(after("ls", append("a"), append("e", { stderr: true, ...cut })).truncated).toBe(true);
  });

  test("any text in any chunks leaves its longest tail that fits", () => {
    const characters = fc.array(
      fc.constantFrom("a", "\x7f", "\x80", "\u07ff", "\u0800", "\ud7ff", "\ue000", "😀", "\u{10000}", "\u{10ffff}"),
      { maxLength: 12 },
    );
    const property = fc.property(
      fc.array(characters, { maxLength: 20 }),
      fc.integer({ min: 4, max: 40 }),
      fc.boolean(),
      (chunks, limit, viewFirst) => {
        const all = chunks.flat();
        const kept = all.slice(all.findIndex((_, i) => Buffer.byteLength(all.slice(i).join("")) <= limit)).join("");
        const expected = { output: kept, truncated: kept !== all.join("") };
        expect(
          bounded(
            limit,
            chunks.map((chunk, i) => (viewFirst && i === 0 ? view : append)(chunk.join(""))),
          ),
        ).toMatchObject(expected);
        expect(bounded(limit, final(all.join("")))).toMatchObject(expected);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
