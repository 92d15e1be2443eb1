import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { call, END, itemsOf, replayed, reply, result, started, view } from "./wire.ts";

const WRAPPERS = [
  "(no output)",
  "\n\nWall time: 0.07 seconds",
  "\n\nCommand exited with code 3",
  "\n\nCommand aborted",
  "\n\n[Command aborted]",
  "[Command cancelled]\n",
  "[Command timed out after 1 seconds]\n",
  "[raw output: artifact://1]\n",
  "\n\n[Showing lines 1-2 of 9. Full output: /tmp/x]",
  "Tool call denied by user: bash",
  "$ run",
  "\n",
  "\r\n",
];
const outputs = fc
  .array(fc.oneof(fc.constantFrom(...WRAPPERS), fc.string({ unit: "grapheme", maxLength: 5 })), { maxLength: 4 })
  .map((parts) => parts.join(""));
const SEEDED = { seed: 7, numRuns: 400 };

function running(agent, streamed) {
  const wire = started(agent).out(call("c1", "bash", { command: "run" }));
  return streamed ? wire.out(view("c1", streamed)) : wire;
}
const commandOf = (wire) => wire.items("command")[0];
const exitFooter = (code) => (code ? `\n\nCommand exited with code ${code}` : "");

describe("any output comes back exactly", () => {
  test("from a command that OMP saw finish", () => {
    const property = fc.property(outputs, fc.nat(3), (output, code) => {
      const text = `${output || "(no output)"}\n\nWall time: 0.07 seconds${exitFooter(code)}`;
      const details = { wallTimeMs: 70, exitCode: code || undefined };
      const wire = running("omp", output).out(view("c1", text, details), result("c1", text, details, code > 0));
      expect(commandOf(wire)).toMatchObject({ output, exitCode: code, truncated: false });
    });
    fc.assert(property, SEEDED);
  });

  test("from a command that OMP cancelled, with the notice in its result or after it", () => {
    const property = fc.property(outputs, fc.boolean(), (output, late) => {
      const notice = `[Command cancelled]\n${output}`;
      const wire = running("omp", output).in({ id: "a", type: "abort" });
      if (late) wire.out(result("c1", output || "Command aborted", {}, true), view("c1", notice));
      else wire.out(result("c1", notice, {}, true));
      expect(commandOf(wire)).toMatchObject({ output, exitCode: null, status: "interrupted" });
    });
    fc.assert(property, SEEDED);
  });

  test("from a command that timed out in OMP", () => {
    const property = fc.property(outputs, (output) => {
      const text = `[Command timed out after 1 seconds]\n${output}\n\nWall time: 1.02 seconds`;
      const wire = running("omp", output).out(result("c1", text, { wallTimeMs: 1020, timedOut: true }, true));
      expect(commandOf(wire)).toMatchObject({ output, exitCode: null, status: "failed" });
    });
    fc.assert(property, SEEDED);
  });

  test("from pi's text, whether the command finished or was aborted", () => {
    const property = fc.property(outputs, fc.option(fc.nat(3)), (output, code) => {
      const aborted = `${output ? `${output}\n\n` : ""}Command aborted`;
      const text = code === null ? aborted : (output || "(no output)") + exitFooter(code);
      const wire = running("pi", output).out(result("c1", text, {}, code !== 0));
      expect(commandOf(wire)).toMatchObject({ output, exitCode: code, truncated: false });
    });
    fc.assert(property, SEEDED);
  });
});

test("an exit code that is no whole number is not reported, and the command still ends", () => {
  const wire = running("omp").out(
    result("c1", "x\n\nWall time: 1.00 seconds", { wallTimeMs: 1, exitCode: 1e308 }, true),
  );
  expect(commandOf(wire)).toMatchObject({ output: "x", exitCode: null, status: "failed" });
  expect(wire.snapshot().diagnostics).toEqual([]);
});

test("subscribers never see a footer", () => {
  const events = [];
  replayed("omp", "shell-edge", (event) => events.push(event));
  expect(JSON.stringify(events)).not.toMatch(/Wall time|no output|Command exited/);
});

test("a cut is stated, and its notice is no output", () => {
  const meta = { truncation: { direction: "middle" } };
  const ofOmp = "1\n[…7ln elided…]\n9\n\n\nWall time: 0.05 seconds\n\n[Showing lines 1-1 and 9-9 of 9]";
  expect(commandOf(running("omp").out(result("c1", ofOmp, { wallTimeMs: 50, meta })))).toMatchObject({
    output: "1\n[…7ln elided…]\n9\n",
    truncated: true,
  });
  const tail = "line\n".repeat(2000);
  const ofPi = `${tail}\n\n[Showing lines 8001-10000 of 10000. Full output: /tmp/x]\n\nCommand aborted`;
  expect(commandOf(running("pi").out(result("c1", ofPi, {}, true)))).toMatchObject({ output: tail, truncated: true });
});

test("of a minimized command, the real output is kept and the model's digest is an extra", () => {
  const status = itemsOf(replayed("omp", "shell-digest"), "command")[1];
  expect(status.output).toMatch(/^On branch main\n.*89\n\n$/s);
  expect(status.extras.digest).toMatch(/^branch main\n/);
});

test("the reason why a command never ran is its error, not its output", () => {
  const wire = running("omp").out(result("c1", "Working directory does not exist: /x", {}, true));
  expect(commandOf(wire)).toMatchObject({ output: "", exitCode: null, error: "Working directory does not exist: /x" });
});

describe("a background command", () => {
  function delivered(text) {
    const handed = "Backgrounded as job bg_1; result will be delivered automatically.";
    const content = `<system-notice>\nBackground job bg_1 has completed. Resume your work using the result below.\n${text}\n</system-notice>`;
    const message = { role: "custom", customType: "async-result", content, details: { jobs: [{ jobId: "bg_1" }] } };
    const wire = running("omp")
      .out(result("c1", handed, { async: { state: "running", jobId: "bg_1" }, timeoutSeconds: 300 }))
      .out(reply("Started."), { type: "agent_end", isTerminal: false });
    expect(commandOf(wire)).toMatchObject({ status: "running", background: true, output: "" });
    return commandOf(wire.out({ type: "agent_start" }, { type: "message_end", message }, reply("Done."), END));
  }

  test("keeps output that imitates its footers", () => {
    const output =
      "[Command timed out after 1 seconds]\nWall time: 9.99 seconds\n\nCommand exited with code 7\n</system-notice>\n";
    expect(delivered(`${output}Wall time: 1.00 seconds`)).toMatchObject({ output, exitCode: 0, status: "completed" });
  });

  test("has no exit code when OMP delivers only the start of a long result", () => {
    const text = "1\n2\n3\n\n[Output truncated. Showing first 4,000 characters.]\nFull output: artifact://3";
    expect(delivered(text)).toMatchObject({ output: "1\n2\n3", truncated: true, exitCode: null });
  });
});
