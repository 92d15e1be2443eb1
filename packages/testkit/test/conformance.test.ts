import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { replay } from "@turnwise/core";
import { checkConformance, compareTruth, loadRecordings } from "@turnwise/testkit";
import { conformance } from "@turnwise/testkit/vitest";
import { describe, expect, onTestFinished, test } from "vitest";
import { toy } from "./toy.ts";

const folder = new URL("recordings", import.meta.url);
const survey = loadRecordings(folder).find(({ name }) => name === "survey");

conformance(toy(), folder);

/** A flaw that changes each fact on its way out. */
const changing = (change) => (decode, context) => (frame) => decode(frame, (fact) => context.report(change(fact)));

describe("a broken adapter fails the check that is there for its fault", () => {
  function failuresOf(flaw, options) {
    const failures = checkConformance(toy(flaw), survey, options);
    expect(new Set(failures.map(({ check }) => check)).size, JSON.stringify(failures)).toBe(1);
    return failures;
  }

  test("truth: it mangles output", () => {
    const flaw = changing((fact) => (fact.type === "output" ? { ...fact, text: fact.text.slice(1) } : fact));
    expect(failuresOf(flaw).map(({ message }) => message)).toEqual([
      'truth: survey.jsonl, frame 7: truth: root.commands[0].output: expected "map.txt", found "ap.txt\\n"',
    ]);
  });

  test("truth, midway: it takes a launch for completion", () => {
    const flaw = changing((fact) =>
      fact.type === "watch" ? { type: "item.end", id: "c", status: "completed" } : fact,
    );
    expect(failuresOf(flaw, { checks: ["truth"] })[0]).toMatchObject({
      check: "truth",
      rule: "midway truth",
      frame: 8,
    });
  });

  test("rules: it reports an invalid fact", () => {
    const flaw = changing((fact) => (fact.type === "ready" ? { type: "redy" } : fact));
    expect(failuresOf(flaw)).toMatchObject([{ check: "rules", rule: "invalid_fact", frame: 1 }]);
  });

  test("rules: it doesn't understand a real message", () => {
    const flaw = changing((fact) =>
      fact.type === "ready" ? { type: "diagnostic", code: "unknown_message", message: "hello?" } : fact,
    );
    expect(failuresOf(flaw)).toMatchObject([{ check: "rules", rule: "unknown_message", frame: 1 }]);
  });

  test("pure: it makes up random ids", () => {
    const flaw = changing((fact) => (fact.id === "m1" ? { ...fact, id: crypto.randomUUID() } : fact));
    expect(failuresOf(flaw)).toMatchObject([{ check: "pure", frame: 9 }]);
  });

  test("kill: it calls what ran at the exit completed", () => {
    const flaw = (decode, context) => (frame) =>
      frame.ch === "exit" ? context.report({ type: "turn.end", status: "completed" }) : decode(frame);
    expect(failuresOf(flaw).map(({ message }) => message)).toEqual([
      "kill: survey.jsonl, frame 3, then the agent is killed: rule 4: turn turn-1 should be interrupted, but is completed",
    ]);
  });

  test("kill: it throws when the agent dies with a request open", () => {
    const flaw = (decode) => {
      let last = "";
      return (frame) => {
        if (frame.ch === "exit" && last.includes('"ask"')) throw new Error("oops");
        last = frame.line ?? "";
        decode(frame);
      };
    };
    expect(failuresOf(flaw)).toMatchObject([{ check: "kill", rule: "adapter_error", frame: 5 }]);
  });

  test("interleave: it trusts the order of arrival", () => {
    const flaw = changing(({ after: _after, ...fact }) => fact);
    expect(failuresOf(flaw)).toMatchObject([
      { check: "interleave", rule: "rule 9", message: expect.stringContaining('was "Looking.", and is now "Seven."') },
    ]);
  });

  test("fields: it matches a line by its first bytes", () => {
    const flaw = (decode) => (frame) => {
      if (!frame.line?.includes('"type":"say"') || frame.line.startsWith('{"type":"say"')) decode(frame);
    };
    expect(failuresOf(flaw)).toMatchObject([{ check: "fields", rule: "unknown fields are ignored" }]);
  });

  test("noise: it drops what it doesn't know in silence", () => {
    const flaw = (decode) => (frame) => {
      try {
        decode(frame);
      } catch {}
    };
    expect(failuresOf(flaw)).toMatchObject([
      { check: "noise", frame: 1, message: expect.stringContaining("dropped in silence") },
    ]);
  });

  test("noise: it gives up at a line of garbage", () => {
    const flaw = (decode, context) => (frame) => {
      if (frame.line?.startsWith("Warning")) context.report({ type: "fatal", error: { code: "x", message: "x" } });
      else decode(frame);
    };
    expect(failuresOf(flaw)).toMatchObject([{ check: "noise", message: expect.stringContaining("among garbage") }]);
  });

  test("fuzz: it reads a field before checking it", () => {
    const flaw = (decode) => (frame) => {
      if (/^{"type":"(say|run|ran|row)".*}$/.test(frame.line)) JSON.parse(frame.line).text.trim();
      decode(frame);
    };
    expect(failuresOf(flaw, { rounds: 100 })).toMatchObject([
      { check: "fuzz", rule: "adapter_error", message: expect.stringMatching(/frame \d+, with \.text /) },
    ]);
  });

  test("fuzz: it loops for ever on a line that is cut short", () => {
    const flaw = (decode) => (frame) => {
      while (frame.line?.startsWith("{") && !frame.line.endsWith("}"));
      decode(frame);
    };
    expect(failuresOf(flaw, { checks: ["fuzz"], rounds: 100, timeoutMs: 3000 })).toMatchObject([
      { rule: "hang", message: expect.stringContaining("cut short") },
    ]);
  });
});

describe("compareTruth", () => {
  const snapshot = replay(toy(), survey.recording).snapshot();

  test.each([
    { commands: [{ output: "map.txt\r\n\r\n", outputIs: "map.txt\n", commandIncludes: "l" }] },
    { commands: [{ outputIncludes: ["map", "txt\n"], outputEndsWith: ".txt" }] },
    { files: [], subagents: [{ about: "a note", commands: [] }] },
  ])("accepts %j", (truth) => expect(compareTruth(truth, snapshot)).toEqual([]));

  test.each([
    [{ commands: [{ outputIs: "map.txt" }] }, "root.commands[0].outputIs"],
    [{ commands: [{ outputIncludes: ["map", "chart"] }] }, "root.commands[0].outputIncludes"],
    [{ commands: [{ outputEndsWith: "map" }] }, "root.commands[0].outputEndsWith"],
    [{ commands: [{ commandIncludes: "cat" }] }, "root.commands[0].commandIncludes"],
    [{ commands: [{ exitCode: 0 }] }, "root.commands[0].exitCode"],
    [{ commands: [] }, "root.commands"],
    [{ files: ["map.txt"] }, "root.files"],
    [{ turns: [{}, { origin: "agent" }] }, "root.turns[1].origin"],
    [{ subagents: [{ summary: "Seven." }] }, "root.subagents[0].summary"],
    [{ subagents: [{ texts: ["Looking.", "Eight."] }] }, "root.subagents[0].texts[1]"],
  ])("finds the one difference in %j", (truth, where) => {
    expect(compareTruth(truth, snapshot).map((message) => message.split(":")[0])).toEqual([where]);
  });
});

describe("loadRecordings", () => {
  function folderOf(files) {
    const dir = mkdtempSync(join(tmpdir(), "recordings-"));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
    return dir;
  }
  const text = readFileSync(survey.path, "utf8");

  test("reads files saved with a byte order mark and CRLF", () => {
    const saved = (clean) => `\ufeff${clean.trim().replaceAll("\n", "\r\n")}`;
    const dir = folderOf({ "a.jsonl": saved(text), "a.truth.json": saved(JSON.stringify(survey.truth, null, 2)) });
    expect(loadRecordings(dir)).toMatchObject([{ name: "a", recording: survey.recording, truth: survey.truth }]);
  });

  test.each([
    [{}, /no recordings in/],
    [{ "a.jsonl": "hello" }, /a\.jsonl: .*first line is not JSON/],
    [{ "a.truth.json": "{}" }, /a\.jsonl: ENOENT/],
    [{ "a.jsonl": text, "a.truth.json": '{"text":[]}' }, /a\.truth\.json: .*"text"/],
  ])("names the file and the cause, case %#", (files, message) => {
    expect(() => loadRecordings(folderOf(files))).toThrow(message);
  });
});
