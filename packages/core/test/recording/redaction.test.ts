import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Recorder } from "../../src/node/recorder.ts";
import { liveAdapter, open, temporaryFolder } from "../node/puppet.ts";

/** What a recording holds of these lines. All values are made up. */
function recorded(lines, prepare = (_) => {}) {
  const path = join(temporaryFolder(), "session.jsonl");
  const recorder = new Recorder(path, { MY_TOKEN: "from the environment" }, {}, ["/Users/someone"]);
  prepare(recorder);
  for (const line of lines) expect(recorder.write({ t: 0, ch: "out", line })).toBeUndefined();
  recorder.close();
  const rows = readFileSync(path, "utf8").trimEnd().split("\n");
  return rows.map((row) => JSON.parse(row).line);
}

const delta = (text, itemId = "m") => JSON.stringify({ type: "delta", itemId, text });
const textOf = (lines) => lines.map((line) => JSON.parse(line).text).join("");
const BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7madeup+made/";
const pem = (prefix, body = [BODY, BODY, "bGFzdA=="]) =>
  ["-----BEGIN RSA PRIVATE KEY-----", ...body, "-----END RSA PRIVATE KEY-----", "next"]
    .map((line, i) => prefix(i + 8) + line)
    .join("\n");
const R = "[redacted]";

const CASES = [
  ['export STRIPE_API_KEY="made up 1234" && go', `export STRIPE_API_KEY="${R}" && go`],
  ["DEPLOY_TOKEN='madeup2234567890' go", `DEPLOY_TOKEN='${R}' go`],
  ["DB_PASSWORD=S3cr3t!made'up#3 go", `DB_PASSWORD=${R} go`],
  ['password = "hunter2"\nsecret: madeup12345\n', `password = "${R}"\nsecret: ${R}\n`],
  ["redis://:made@up42@cache.invalid:6379", `redis://:${R}@cache.invalid:6379`],
  [`use lin_api_${"a1".repeat(20)} here`, `use ${R} here`],
  [`a sk-ant-${"x1".repeat(150)} b`, `a ${R} b`],
  ["it is from the environment, in /Users/someone/app", `it is ${R}, in /home/user/app`],
  ...[(n) => `${n}\t`, () => "  ", () => "+"].map((prefix) => [pem(prefix), pem(prefix, [R, R, R])]),
  ["password: string; token = await next(); max_tokens=10000000", undefined],
];

test.each(CASES)("redacts %j as a line, in JSON and in nested JSON", (text, expected = text) => {
  expect(recorded(text.split("\n")).join("\n")).toBe(expected);
  expect(recorded([delta(text)])).toEqual([delta(expected)]);
  if (!text.includes("PRIVATE")) expect(recorded([delta(delta(text))])).toEqual([delta(delta(expected))]);
  else expect(recorded([delta(delta(text))])[0]).not.toMatch(/madeup|bGFzdA/);
});

test.each(CASES.slice(0, 8))("redacts %j however it is split over frames", (text, expected) => {
  const property = fc.property(fc.integer({ min: 1, max: 40 }), (size) => {
    const pieces = text.match(new RegExp(`.{1,${size}}`, "gs"));
    const lines = recorded(pieces.flatMap((piece) => [delta(piece), delta("é ", "other")]));
    expect(textOf(lines.filter((_, i) => i % 2 === 0))).toBe(expected);
    expect(textOf(lines.filter((_, i) => i % 2 === 1))).toBe("é ".repeat(pieces.length));
  });
  fc.assert(property, { seed: 1, numRuns: 12, examples: [[1]] });
});

test("a private key that is streamed leaves none of its body", () => {
  const text = textOf(
    recorded(
      pem(() => "")
        .match(/.{1,5}/gs)
        .map((piece) => delta(piece)),
    ),
  );
  expect(text.replaceAll(R, "")).toBe(pem(() => "", ["", "", ""]));
});

test("copies of the text so far keep no beginning of a secret", () => {
  const pieces = ["it is from ", "the envir", "onment."];
  const lines = pieces.map((text, i) => JSON.stringify({ text, message: { all: pieces.slice(0, i + 1).join("") } }));
  const copies = recorded(lines).map((line) => JSON.parse(line).message.all);
  expect(copies).toEqual([`it is ${R}`, `it is ${R}`, `it is ${R}.`]);
});

test("a secret answer is hidden, and a short one only as a word", () => {
  const hide = (recorder) => ["", "text", 'a"b'].map((secret) => recorder.hide(secret));
  expect(recorded([delta('text, context, a"b')], hide)).toEqual([delta(`${R}, context, ${R}`)]);
});

test("a secret that an adapter puts in its agent's environment is hidden", async () => {
  const record = join(temporaryFolder(), "session.jsonl");
  const source = `console.log(JSON.stringify({ facts: [{ type: "info", title: process.env.OWN_KEY }, { type: "ready" }] }))`;
  const launch = {
    command: process.execPath,
    args: ["-e", `${source}; process.stdin.resume()`],
    env: { OWN_KEY: "made up here" },
  };
  const { session } = await open(
    liveAdapter(({ spawn }) => spawn(launch)),
    { record },
  );
  expect(session.state.info.title).toBe("made up here");
  expect(readFileSync(record, "utf8")).not.toContain("made up here");
});

test("a line with nothing to hide stays byte for byte", () => {
  const line = '{ "a" : "\\u00e9\\\\", "b": [1.0, "\\/"] }\r';
  expect(recorded([line])).toEqual([line]);
});

test.each(["a", "sk-", "eyJ", "TOKEN=", 'KEY="\\', "://:", "-----BEGIN PRIVATE KEY-----", "xoxb-1 "])(
  "megabytes of %j after a secret's name are recorded",
  (unit) => {
    const [line] = recorded([delta(`BUNDLE_KEY=12345678${unit.repeat((unit === "a" ? 8e6 : 1e6) / unit.length)}`)]);
    expect(JSON.parse(line).text.slice(0, 100)).toContain(`BUNDLE_KEY=${R}`);
  },
);

test("what can't be recorded ends the recording with a reason, and throws nothing", () => {
  const recorder = new Recorder(join(temporaryFolder(), "a"), {}, {}, []);
  expect(recorder.write({ recording: 1, protocol: "p", options: { size: 1n } })).toContain("stops here");
  expect(recorder.write({ t: 0, ch: "out", line: "" })).toBeUndefined();
});
