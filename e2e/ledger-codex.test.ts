/** Holds the adapter to the types that the installed Codex generates. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { codex } from "@turnwise/adapter-codex";
import { createSandbox, resolveAgent } from "@turnwise/testkit";
import { afterAll, beforeAll, test } from "vitest";
import { checkLedger, declaredValues, decodedBy, factsFor, namedIn } from "./ledger/index.ts";

const SOURCE = "packages/adapter-codex/src";
const IN_TURN = { threadId: "thread", turnId: "turn" };
const OPENED = [
  { $in: { id: 0, method: "thread/start" } },
  { id: 0, result: { thread: { id: "thread" } } },
  { method: "turn/started", params: { ...IN_TURN, turn: { id: "turn", status: "inProgress" } } },
];
const UNUSED = "Only follows a call that the adapter never makes.";

const { command, runtimes } = resolveAgent("codex");
const sandbox = await createSandbox({ runtimes });
beforeAll(async () => {
  const args = ["app-server", "generate-ts", "--experimental", "--out", sandbox.cwd];
  await promisify(execFile)(command, args, { cwd: sandbox.cwd, env: sandbox.env });
});
afterAll(() => sandbox.remove());

const valuesOf = (file, path?) => declaredValues(join(sandbox.cwd, `${file}.ts`), file.split("/").at(-1), { path });
const decoded = (line) => decodedBy(codex(), (value) => [...OPENED, line(value)]);
const turnEnd = (turn) => ({ method: "turn/completed", params: { ...IN_TURN, turn: { id: "turn", ...turn } } });

test("notifications", () => {
  const values = valuesOf("ServerNotification", "method");
  const mapped = namedIn(`${SOURCE}/notifications.ts`);
  const isUnknown = (method) =>
    factsFor(codex(), [...OPENED, { method, params: IN_TURN }]).some(({ code }) => code === "unknown_message");
  checkLedger({ values, mapped: (method) => values.includes(method) && !isUnknown(method) });
  checkLedger({
    values,
    mapped,
    ignored: {
      "thread/started": "The call's result, or the item that spawns the thread, says as much.",
      "thread/status/changed": "Turns and requests say as much.",
      "thread/compacted": "The item says as much.",
      "thread/reverted": "The call's result says as much.",
      "thread/archived": UNUSED,
      "thread/unarchived": UNUSED,
      "thread/deleted": UNUSED,
      "thread/attachment/*": UNUSED,
      "thread/environment/*": UNUSED,
      "thread/prediction/*": UNUSED,
      "thread/project/*": UNUSED,
      "thread/queue/*": UNUSED,
      "thread/realtime/*": UNUSED,
      "thread/sample/*": UNUSED,
      "thread/search/*": UNUSED,
      "thread/section/*": UNUSED,
      "thread/readState/*": "Whether a person has read the thread is the app's to know.",
      "thread/goal/*": "The turns that a goal starts are shown as the agent's own.",
      "turn/moderationMetadata": "For OpenAI's own clients.",
      "hook/started": "A hook is shown when it ends, if it has something to say.",
      "item/autoApprovalReview/*": "The item's status says what Codex's own reviewer decided.",
      "autoApprovalReview/*": "The item's status says what Codex's own reviewer decided.",
      "item/commandExecution/terminalInteraction": "A terminal echoes its input into the command's output.",
      "item/fileChange/outputDelta": "The item has the changes.",
      "item/mcpToolCall/progress": "The model has no place for a tool's progress.",
      "item/reasoning/summaryPartAdded": "Each delta has the index of its part.",
      "rawResponseItem/completed": "Repeats the items, and is turned off in the handshake.",
      "model/verification": "For OpenAI's own clients.",
      "model/safetyBuffering/*": "Only says that a reply is late.",
      "modelProvider/*": "A login that can't be renewed fails the turn.",
      "account/updated": "The login is read once, in the handshake.",
      "account/login/*": "The login is read once, in the handshake.",
      "account/gatewayOAuth/*": UNUSED,
      "mcpServer/oauthLogin/*": UNUSED,
      "mcpServer/event/*": UNUSED,
      "command/exec/*": UNUSED,
      "process/*": UNUSED,
      "fs/*": UNUSED,
      "fuzzyFileSearch/*": UNUSED,
      "externalAgentConfig/*": UNUSED,
      "project/*": UNUSED,
      "windowsSandbox/*": UNUSED,
      "windows/*": "Advice on setting up Codex's sandbox, for its own clients.",
      "app/*": "The adapter lists no apps.",
      "skills/*": "The adapter lists no skills.",
      "remoteControl/*": "The adapter doesn't use remote control.",
    },
  });
});

test("requests", () => {
  checkLedger({
    values: valuesOf("ServerRequest", "method"),
    mapped: decoded((method) => ({ id: 1, method, params: IN_TURN })),
    ignored: {
      "item/tool/call": "The app's tools are an MCP server, and the adapter declares no dynamic ones.",
      "account/chatgptAuthTokens/refresh": "Only for a client that logs in with tokens of its own.",
      "attestation/generate": "Only for a client that asks for it in the handshake.",
      applyPatchApproval: "Only for turns that the first version of the API began.",
      execCommandApproval: "Only for turns that the first version of the API began.",
    },
  });
});

test("items", () => {
  checkLedger({
    values: valuesOf("v2/ThreadItem", "type"),
    mapped: decoded((type) => ({
      method: "item/completed",
      params: { ...IN_TURN, item: { type, id: "item", summary: ["Text"] } },
    })),
  });
});

test("the ends of a turn", () => {
  checkLedger({
    values: valuesOf("v2/TurnStatus"),
    mapped: decoded((status) => turnEnd({ status })),
    ignored: {
      interrupted: "What any status but `completed` and `failed` means.",
      inProgress: "A turn that is over and still has this status was cut short.",
    },
  });
});

test("the parts of a user's message", () => {
  checkLedger({
    values: valuesOf("v2/UserInput", "type"),
    mapped: namedIn(`${SOURCE}/input.ts`),
    ignored: {
      "local*": "Names a file on the agent's machine, and only other clients send it.",
      audio: "The model has no audio, and only other clients send it.",
      skill: "The text names it already.",
      mention: "The text names it already.",
    },
  });
});
