import type { AgentTools, Reply, Rig, ScriptedModel } from "@turnwise/testkit";

export const DEMO_PROMPT = "Run the tests in the background, and tell me what this project does.";
const CHILD_TASK = "Run this project's test suite and report the result.";
const PASSED = "All 3 tests pass.";
const OFF_SCRIPT = "The model here is scripted, and has no reply to that. `turnwise serve` uses your own agents.";

const FILES = {
  "README.md": "# slug\n\nTurns a title into a URL slug.\n",
  "slug.js": 'exports.slug = (title) => title.toLowerCase().trim().replace(/\\W+/g, "-");\n',
  "test.js": `const assert = require("node:assert");
const { slug } = require("./slug.js");
const cases = [["Hello World", "hello-world"], ["  padded  ", "padded"], ["a & b", "a-b"]];
cases.forEach(([title, want], i) => setTimeout(() => {
  assert.equal(slug(title), want);
  console.log("ok", i + 1, JSON.stringify(title));
}, (i + 1) * 1200));
`,
};

/** Text that comes a word at a time, as a model's does. */
function spoken(text: string): Reply {
  return { text: text.split(/(?<= )/), chunkMs: 35 };
}

/** Picks each reply by how far its conversation has come, so that any number of sessions can play the script. */
function script(model: ScriptedModel, words: string, ...replies: (Reply | ((heard: string) => Reply))[]): void {
  model.script(words, function step({ messages }) {
    model.script(words, step);
    const reply = replies[messages.filter(({ role }) => role === "assistant").length] ?? spoken(OFF_SCRIPT);
    return typeof reply === "function" ? reply(JSON.stringify(messages)) : reply;
  });
}

/** Puts a small project in the sandbox, and scripts the model to send a subagent off that outlives its turn. */
export async function stageDemo(rig: Rig<AgentTools & Required<Pick<AgentTools, "subagent">>>): Promise<void> {
  const { model, sandbox, tools } = rig;
  for (const [name, text] of Object.entries(FILES)) await sandbox.write(name, text);
  script(model, "");
  const launch = tools.subagent({ description: "Run the tests", prompt: CHILD_TASK, background: true });
  script(
    model,
    DEMO_PROMPT,
    { ...spoken("I'll hand the tests to a subagent, and read the README meanwhile."), calls: [launch] },
    { calls: [tools.shell("cat README.md")] },
    spoken("It turns titles into URL slugs. My turn ends here, and the subagent is still at work."),
    (heard) =>
      spoken(
        `The subagent has reported back: ${heard.includes(PASSED) ? "all 3 tests pass" : "it did not get to run the tests"}.`,
      ),
  );
  script(
    model,
    CHILD_TASK,
    { text: "Looking for the tests.", calls: [tools.shell("ls")], before: 400 },
    { calls: [tools.shell("node test.js")], before: 400 },
    (heard) => ({ text: heard.includes("ok 3") ? PASSED : "I could not run the tests.", before: 400 }),
  );
}
