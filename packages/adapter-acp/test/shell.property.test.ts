import fc from "fast-check";
import { expect, test } from "vitest";
import { block, call, command, echoing, patch, shell, text, update } from "./frames.ts";

/** Text that an agent might take for its own wrapping. */
const LOOKALIKES = [
  ...["$ ", "$", "\n", "\r\n", "\r", " ", "\t", "\u2028", "\ufeff", "🙂", "二", "\0", "```", "```console\n", "\n```"],
  ...["(no output)", "(Bash completed with no output)", "Exit code 3\n", "\n\nWall time: 0.01 seconds"],
  ...[
    "\n\nCommand exited with code 7",
    "<output>",
    "</output>",
    "<stderr>",
    "</stderr>",
    "<return-code>1</return-code>",
  ],
  ...["\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>", "[Command cancelled]\n", "...\n\n"],
];

const commands = fc.oneof(
  fc.constantFrom("ls", "cat docs/a.txt", "echo a\necho b", "printf '$ '", "$ x", "echo `pwd`"),
  fc.string({ unit: "grapheme", minLength: 1 }),
);
const cases = commands.chain((line) => {
  const piece = fc.oneof(
    fc.string({ unit: "grapheme" }),
    fc.constantFrom(...LOOKALIKES),
    fc.constantFrom(`$ ${line}`, `$ ${line}\n`),
  );
  return fc.record({
    line: fc.constant(line),
    output: fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join("")),
    code: fc.constantFrom(0, 0, 1, 3, 255),
    cuts: fc.array(fc.nat(), { maxLength: 6 }),
  });
});

function chunks(whole, cuts) {
  const at = [0, ...cuts.map((cut) => cut % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return at
    .slice(1)
    .map((end, i) => whole.slice(at[i], end))
    .filter((chunk) => chunk.length > 0);
}
const pieces = (whole, cuts) => chunks([...whole], cuts).map((characters) => characters.join(""));
const views = (whole, cuts) => pieces(whole, cuts).map((_, i, all) => all.slice(0, i + 1).join(""));
const status = (code) => (code === 0 ? "completed" : "failed");
const exit = (code) => patch({ status: status(code), _meta: { terminal_exit: { terminal_id: "t", exit_code: code } } });
const deltas = (key, whole, cuts) =>
  pieces(whole, cuts).map((data) => patch({ _meta: { [key]: { terminal_id: "t", data } } }));
const contents = (whole, cuts) => views(whole, cuts).map((view) => patch({ content: [block(view)] }));
const metadataOnly = (code, more = {}) =>
  patch({ status: "completed", rawOutput: { details: { exitCode: code } }, ...more });
const field =
  (rawOutput) =>
  ({ line, output, cuts, code }) => [
    shell(line),
    ...deltas("terminal_output", output, cuts),
    patch({ status: "completed", rawOutput: rawOutput(output, code) }),
  ];

// What the wire leaves ambiguous. docs/shell-output.md lists the same cases.
const breakFirst = ({ output }) => /^\r?\n/.test(output);
const placeholder = (output) => output === "(Bash completed with no output)";
const codeFirst = ({ output, code }) => code !== 0 && /^Exit code 3(\n|$)/.test(output);
const fenced = (output) => /^```[\w+-]*\r?\n/.test(output) && /\n```+\n?$/.test(output);
const tagged = (output) => /<(output|stderr|return-code)>/.test(output) && output.trimEnd().endsWith(">");

const DIALECTS = {
  "terminal_output deltas": {
    frames: ({ line, output, cuts, code }) => [shell(line), ...deltas("terminal_output", output, cuts), exit(code)],
    ambiguous: (each) => each.code === 3 && codeFirst(each) && pieces(each.output, each.cuts).length === 1,
  },
  "terminal_output_delta after an echo and a line break": {
    frames: ({ line, output, cuts, code }) => [
      echoing(line),
      ...deltas("terminal_output_delta", `$ ${line}\n${output}`, cuts),
      exit(code),
    ],
  },
  "deltas after an echo with CRLF": {
    frames: ({ line, output, cuts, code }) => {
      const echo = `$ ${line}\n`.replaceAll("\n", "\r\n");
      return [echoing(line), ...deltas("terminal_output_delta", echo + output, cuts), exit(code)];
    },
  },
  "deltas glued to an echo": {
    frames: ({ line, output, cuts, code }) => [
      echoing(line),
      ...deltas("terminal_output", `$ ${line}${output}`, cuts),
      exit(code),
    ],
    ambiguous: breakFirst,
  },
  "cumulative content": {
    frames: ({ line, output, cuts, code }) => [shell(line), ...contents(output, cuts), metadataOnly(code)],
    ambiguous: ({ line, output, cuts }) => views(output, cuts).some(fenced) || views(output, cuts)[0] === `$ ${line}`,
  },
  "cumulative content glued to an echo": {
    frames: ({ line, output, cuts, code }) => [
      echoing(line),
      ...contents(`$ ${line}${output}`, cuts),
      metadataOnly(code),
    ],
    ambiguous: breakFirst,
  },
  "an echo block, then an output block": {
    frames: ({ line, output, code }) => [
      echoing(line),
      metadataOnly(code, { content: [block(`$ ${line}`), block(output)] }),
    ],
    ambiguous: ({ output }) => fenced(output),
  },
  "a code fence": {
    frames: ({ line, output, code }) => [
      shell(line),
      metadataOnly(code, { content: [block(`\`\`\`console\n${output}\n\`\`\``)] }),
    ],
  },
  "stdout and exit_code": { frames: field((stdout, exit_code) => ({ stdout, stderr: "", exit_code })) },
  formatted_output: { frames: field((formatted_output, exit_code) => ({ formatted_output, exit_code })) },
  output: { frames: field((output, exitCode) => ({ output, exitCode })), ambiguous: ({ output }) => tagged(output) },
  tags: {
    frames: field(
      (output, code) => `<return-code>${code}</return-code>\n<output>${output}</output>\n<stderr></stderr>`,
    ),
  },
  "a stdout field that echoes": {
    frames: ({ line, output, code }) => [
      shell(line),
      patch({ status: "completed", rawOutput: { stdout: `$ ${line}\n${output}`, exit_code: code } }),
    ],
    options: { stdoutEchoes: true },
  },
  "a string, with `Exit code N` first on a failure": {
    frames: ({ line, output, code }) => [
      shell(line),
      patch({ status: status(code), rawOutput: code ? `Exit code ${code}\n${output}` : output }),
    ],
    ambiguous: ({ output, code }) => code === 0 && (tagged(output) || placeholder(output)),
    exitCode: (code) => code || null,
  },
  "a tool's result in a terminal": {
    frames: ({ line, output, code }) => [
      shell(line),
      ...deltas("terminal_output", code ? `Exit code ${code}\n${output}` : output, []),
      exit(code),
    ],
  },
  "metadata.output and metadata.exit": {
    frames: ({ line, output, cuts, code }) => {
      const shown = output || "(no output)";
      const rawOutput = { output: shown, metadata: { output: shown, exit: code, truncated: false } };
      return [
        shell(line),
        ...contents(output, cuts),
        patch({ status: "completed", content: [block(shown)], rawOutput }),
      ];
    },
  },
  "a wall-time footer": {
    frames: ({ line, output, cuts, code }) => {
      const result = (shown, details) => ({
        rawOutput: { content: [text(shown)], details },
        content: [block(`$ ${line}`), block(shown)],
      });
      const whole = `${output || "(no output)"}\n\nWall time: 0.02 seconds${code ? `\n\nCommand exited with code ${code}` : ""}`;
      const last = result(whole, { wallTimeMs: 20, exitCode: code || undefined });
      return [
        echoing(line),
        ...views(output, cuts).map((view) => patch(result(view, {}))),
        patch(last),
        patch({ ...last, status: status(code) }),
      ];
    },
  },
  "a display with no code": {
    frames: ({ line, output }) => [
      call({ kind: "execute", status: "in_progress", title: line, content: [block("[current working directory /p]")] }),
      patch({ status: "completed", content: output ? [block(output)] : [] }),
    ],
    exitCode: () => null,
  },
  "base64 chunks, cut anywhere": {
    version: 2,
    frames: ({ line, output, cuts, code }) => [
      shell(line, { content: [{ type: "terminal", terminalId: "t" }] }),
      ...chunks(Buffer.from(output), cuts).map((bytes) =>
        update("terminal_output_chunk", { terminalId: "t", data: bytes.toString("base64") }),
      ),
      update("terminal_update", { terminalId: "t", exitStatus: { exitCode: code } }),
      patch({ status: status(code) }),
    ],
    ambiguous: (each) => each.code === 3 && codeFirst(each) && chunks(Buffer.from(each.output), each.cuts).length === 1,
  },
};

test.each(Object.entries(DIALECTS))("any command, output and chunking comes back exactly: %s", (_, dialect) => {
  const { frames, ambiguous, exitCode = (code) => code, ...settings } = dialect;
  const property = fc.property(cases, (each) => {
    fc.pre(!ambiguous?.(each));
    const item = command(frames(each), settings);
    expect(item).toMatchObject({
      command: each.line,
      output: each.output,
      exitCode: exitCode(each.code),
      truncated: false,
    });
  });
  fc.assert(property, { seed: 20_261_225, numRuns: 100 * Number(process.env.TURNWISE_FUZZ ?? 1) });
});
