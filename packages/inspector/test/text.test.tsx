import { renderToStaticMarkup } from "react-dom/server";
import { describe, expect, test } from "vitest";
import { Ansi } from "../src/text/ansi.tsx";
import { diffLines } from "../src/text/diff-lines.ts";
import { MARKDOWN_LIMIT, Markdown, previewOf } from "../src/text/markdown.tsx";
import { formatDuration, relativeTo, unmasked } from "../src/ui/format.ts";

const markdown = (text) => renderToStaticMarkup(<Markdown text={text} />);
const ansi = (text) => renderToStaticMarkup(<Ansi text={text} />);
const textOf = (html) => html.replace(/<[^>]*>/g, "");

describe("Markdown", () => {
  test("draws tables, code and emphasis", () => {
    expect(markdown("| a |\n| - |\n| **b** `c` |")).toContain("<td><strong>b</strong> <code>c</code></td>");
  });

  test.each([
    "javascript:x",
    " JAVASCRIPT:x",
    "java&#x09;script:x",
    "data:text/html,x",
    "file:///x",
    "/api",
    "//host",
    "#token=x",
  ])("makes no link or image of %s", (url) =>
    expect(markdown(`[a](<${url}>) ![b](<${url}>)`)).not.toMatch(/<a |<img|href|src/),
  );

  test("shows HTML as text", () => {
    expect(markdown("<b onclick='x'>hi</b>")).toContain("&lt;b onclick=&#x27;x&#x27;&gt;hi&lt;/b&gt;");
  });

  test("shows a text past the limit whole, unparsed", () => {
    const text = `**a** ${"b".repeat(MARKDOWN_LIMIT)}`;
    expect(textOf(markdown(text))).toBe(text);
  });

  test.each([">", "- ", "[", "*"])("loses no text under %j at any depth", (opening) => {
    for (const depth of [19, 20, 39, 40, 41, 5000]) {
      expect(textOf(markdown(`${opening.repeat(depth)}end${opening.repeat(depth)}`))).toContain("end");
    }
  });

  test("colours code in a language that it knows, and keeps any other as it is", () => {
    expect(markdown("```js title\nconst a = '<b>';\n```")).toContain('<span class="hljs-keyword">const</span>');
    for (const [language, code] of [
      ["__proto__", "const a"],
      ["constructor", "const a"],
      ["", "const a"],
      ["js", `const ${"a".repeat(400)}`],
    ]) {
      expect(markdown(`\`\`\`${language}\n${code}\n\`\`\``)).toContain(`<pre tabindex="0">${code}\n</pre>`);
    }
  });

  test("is previewed without its marks", () => {
    expect(previewOf("**Reading `a_b.ts`**\nfirst\n\n- [one](https://example.com)\n- 2 * 3")).toBe(
      "Reading a_b.ts first one 2 * 3",
    );
  });

  test("draws tasks, in lists only", () => {
    expect(textOf(markdown("- [ ] a\n- [x] b\n\n[x] c"))).toBe("☐ a☑ b[x] c");
  });

  test("links an address, and not a file name", () => {
    expect(markdown("See README.md and https://example.com/a.").match(/href="[^"]*"/g)).toEqual([
      'href="https://example.com/a"',
    ]);
  });
});

describe("terminal output", () => {
  test("takes named colours from the theme, and others as they are", () => {
    const html = ansi("\x1b[1;31ma\x1b[0m\x1b[38;5;196mb\x1b[48;2;1;2;3mc");
    expect(html).toContain('<span class="ansi-bold" style="color:var(--ansi-red)">a</span>');
    expect(html).toContain('style="color:rgb(255, 0, 0);background-color:rgb(1, 2, 3)">c');
  });

  test.each([
    ["10%\r50%\r100%\r\ndone\r\n", "100%\ndone\n"],
    ["\x1b[2K\x1b[1Ga\x1b[?25lb", "ab"],
    ["\x1b]8;;javascript:x\x07link\x1b]8;;\x07", "link"],
    ["\x1b]0;title\x07\x1b[1mtput\x1b(B\x1b[m", "tput"],
    ["cut \x1b[3", "cut "],
  ])("shows %j as %j", (raw, shown) => {
    expect(textOf(ansi(raw))).toBe(shown);
    expect(ansi(raw)).not.toContain("<a");
  });

  test("keeps all the text of any number of colours, in a bounded number of elements", () => {
    const html = ansi("\x1b[31ma\x1b[32mb".repeat(10_000));
    expect(textOf(html)).toBe("ab".repeat(10_000));
    expect(html.split("<span").length).toBeLessThan(2002);
  });
});

describe("diffs", () => {
  const read = (diff) => diffLines(diff).map(({ kind, number, text }) => [kind, number, text]);

  test.each(["\n", "\r\n"])("are numbered by side, with %j line ends", (end) => {
    const diff = ["--- a", "+++ a", "@@ -4,2 +4,2 @@", "--- a comment", "+++i", " same", "@@ -9 +9 @@", "-x", "+y", ""];
    expect(read(diff.join(end))).toEqual([
      ["remove", 4, "-- a comment"],
      ["add", 4, "++i"],
      ["same", 5, "same"],
      ["hunk", undefined, "@@ -9 +9 @@"],
      ["remove", 9, "x"],
      ["add", 9, "y"],
    ]);
  });

  test("get no numbers without a hunk header", () => {
    expect(read("-a\n+b\n\\ No newline at end of file")).toEqual([
      ["remove", undefined, "a"],
      ["add", undefined, "b"],
      ["note", undefined, "No newline at end of file"],
    ]);
  });
});

test("durations carry over into the next unit", () => {
  expect([0, 999.6, 1540, 59_600, 61_000, 3_600_000, 90_000_000].map(formatDuration)).toEqual([
    "0ms",
    "1s",
    "1.5s",
    "1m",
    "1m 1s",
    "1h",
    "1d 1h",
  ]);
});

test("characters that could disguise a command are spelled out", () => {
  expect(unmasked("a\u202eb\x1b[2K\rc\r\n\té")).toBe("a\\u202eb\\u001b[2K\\u000dc\r\n\té");
});

test("a path is shortened only inside the folder", () => {
  expect([relativeTo("/a/b", "/a/b/c"), relativeTo("/a/b", "/a/bc"), relativeTo("C:\\a", "C:\\a\\b")]).toEqual([
    "c",
    "/a/bc",
    "b",
  ]);
});
