import { gate, startScriptedModel } from "@turnwise/testkit";
import { describe, expect, onTestFinished, test } from "vitest";
import { END_OF_SCRIPT } from "../src/model/script.ts";

async function start(options) {
  const model = await startScriptedModel(options);
  onTestFinished(() => model.close());
  return model;
}

const post = (model, path, body) => fetch(model.url + path, { method: "POST", body: JSON.stringify(body) });
const user = (content) => ({ role: "user", content });
const ask = (model, messages, more) => post(model, "/v1/messages", { messages, tools: [{ name: "sh" }], ...more });
const said = async (response) => (await (await response).json()).content[0].text;

async function eventsOf(response) {
  const lines = (await response.text()).split("\n").filter((line) => line.startsWith("data: {"));
  return lines.map((line) => JSON.parse(line.slice(6)));
}

describe("scripts", () => {
  test("a request follows the script whose words come last in its user text", async () => {
    const model = await start();
    model.script("parent", "p1", "p2");
    model.script("child", "c1");
    model.script("the child", "longer");
    const result = user([{ type: "tool_result", content: "child" }]);

    expect(await said(ask(model, [user("parent")]))).toBe("p1");
    expect(await said(ask(model, [user("parent"), user("a child")]))).toBe("c1");
    expect(await said(ask(model, [user("the child")]))).toBe("longer");
    expect(await said(ask(model, [user("parent"), { role: "assistant", content: "child" }, result]))).toBe("p2");
    expect(await said(ask(model, [user("parent")]))).toBe(END_OF_SCRIPT);
    expect(await said(ask(model, [user("nobody")]))).toBe(END_OF_SCRIPT);
    model.script("", (request) => `for ${request.messages[0].text}`);
    expect(await said(ask(model, [user("nobody")]))).toBe("for nobody");
  });

  test("side requests take no step", async () => {
    const model = await start({ side: ({ system }) => (system === "suggest" ? "an idea" : undefined) });
    model.script("go", "first");
    await ask(model, [user("go")], { tools: [] });
    await ask(model, [user("go")], { max_tokens: 1 });
    await post(model, "/v1/messages/count_tokens", { messages: [user("go")] });
    const title = await said(ask(model, [user("go")], { output_config: { format: {} } }));

    expect(JSON.parse(title)).toHaveProperty("title");
    expect(await said(ask(model, [user("go")], { system: "suggest" }))).toBe("an idea");
    expect(await said(ask(model, [user("go")]))).toBe("first");
    expect(model.requests.map(({ side }) => side)).toEqual([true, true, true, true, false]);
  });

  test("an error lasts for its number of requests, or for ever", async () => {
    const model = await start();
    model.script("go", { error: { status: 529, message: "busy", times: 2 } }, "ok");
    model.script("go", { error: { status: 400, message: "never" } }, "unreached");
    const statuses = [];
    for (let count = 0; count < 6; count++) statuses.push((await ask(model, [user("go")])).status);
    expect(statuses).toEqual([529, 529, 200, 400, 400, 400]);
  });

  test("a gate holds a stream after its text", async () => {
    const model = await start();
    const hold = gate();
    model.script("go", { text: "so far", hold, calls: [{ name: "sh", input: {} }] });
    const response = await ask(model, [user("go")], { stream: true });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let received = "";
    while (!received.includes("so far")) received += (await reader.read()).value;
    await hold.reached;
    expect(received).not.toContain("tool_use");
    hold.open();
    while (!received.includes("message_stop")) received += (await reader.read()).value;
    expect(received).toContain("tool_use");
  });

  test("closing ends a stalled request and whoever waits for one", async () => {
    const model = await start();
    model.script("go", { before: gate() });
    const outcomes = Promise.allSettled([ask(model, [user("go")]), model.waitFor(() => false)]);
    await model.waitFor(({ script }) => script === "go");
    await model.close();
    expect(await outcomes).toMatchObject([{ status: "rejected" }, { reason: { code: "aborted" } }]);
  });

  test("a bad request, or a step that throws, gets an error that says why", async () => {
    const model = await start();
    model.script("go", () => Promise.reject(new Error("my step broke")));
    expect((await fetch(`${model.url}/v1/messages`, { method: "POST", body: "{" })).status).toBe(400);
    expect((await post(model, "/v1/messages", [])).status).toBe(400);
    expect(await (await fetch(`${model.url}/v1/other`)).text()).toContain("no GET /v1/other");
    expect(await (await ask(model, [user("go")])).text()).toContain("my step broke");
  });
});

const REPLY = {
  reasoning: ["Hm", "m."],
  text: ["Hé", "llo"],
  calls: [{ id: "c1", name: "sh", namespace: "ns", input: { a: 1 } }],
  usage: { inputTokens: 30, outputTokens: 7, cacheReadTokens: 20 },
};
const PICTURE = "data:image/png;base64,AAAA";

describe.each([
  {
    api: "anthropic",
    path: () => "/v1/messages?beta=true",
    body: {
      system: [{ type: "text", text: "rules" }],
      tools: [{ name: "sh" }],
      messages: [
        user([{ text: "go" }, { type: "image", source: { data: "AAAA" } }]),
        user([{ type: "tool_result", content: [{ text: "out" }] }]),
      ],
    },
    whole: {
      content: [{ thinking: "Hmm." }, { text: "Héllo" }, { id: "c1", name: "sh", input: { a: 1 } }],
      stop_reason: "tool_use",
      usage: { input_tokens: 10, cache_read_input_tokens: 20, output_tokens: 7 },
    },
    delta: ({ delta }) => delta?.thinking ?? delta?.text ?? delta?.partial_json,
  },
  {
    api: "openai-chat",
    path: () => "/v1/chat/completions",
    body: {
      tools: [{ function: { name: "sh" } }],
      messages: [
        { role: "developer", content: "rules" },
        user([{ text: "go" }, { image_url: { url: PICTURE } }]),
        { role: "tool", content: "out" },
      ],
    },
    whole: {
      choices: [{ message: { content: "Héllo", tool_calls: [{ id: "c1" }] }, finish_reason: "tool_calls" }],
      usage: { prompt_tokens: 30, completion_tokens: 7 },
    },
    delta: ({ choices: [{ delta = {} } = {}] }) =>
      delta.reasoning_content ?? delta.content ?? delta.tool_calls?.[0].function.arguments,
  },
  {
    api: "openai-responses",
    path: () => "/v1/responses",
    body: {
      instructions: "rules",
      tools: [{ type: "namespace", name: "ns", tools: [{ name: "sh" }] }],
      input: [user([{ text: "go" }, { image_url: PICTURE }]), { type: "function_call_output", output: "out" }],
    },
    whole: {
      output: [{ type: "reasoning" }, { content: [{ text: "Héllo" }] }, { call_id: "c1", namespace: "ns" }],
      usage: { input_tokens: 30, output_tokens: 7 },
    },
    delta: ({ delta }) => delta,
  },
  {
    api: "gemini",
    path: (stream) => `/v1beta/models/m:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    body: {
      systemInstruction: { parts: [{ text: "rules" }] },
      tools: [{ functionDeclarations: [{ name: "sh" }] }],
      contents: [
        { role: "user", parts: [{ text: "go" }, { inlineData: { data: "AAAA" } }] },
        { role: "user", parts: [{ functionResponse: { response: { output: "out" } } }] },
      ],
    },
    whole: {
      candidates: [{ content: { parts: [{ thought: true }, { text: "Héllo" }, { functionCall: { name: "sh" } }] } }],
      usageMetadata: { promptTokenCount: 30, candidatesTokenCount: 7 },
    },
    delta: ({ candidates: [{ content }] }) =>
      content.parts[0].text ?? JSON.stringify(content.parts[0].functionCall.args),
  },
])("$api", ({ api, path, body, whole, delta }) => {
  test("reads a request and answers it whole", async () => {
    const model = await start();
    model.script("go", REPLY);
    expect(await (await post(model, path(false), { ...body, model: "m" })).json()).toMatchObject(whole);
    expect(model.requests).toMatchObject([{ api, model: "m", system: "rules", tools: [{ name: "sh" }] }]);
    expect(model.requests[0].messages).toEqual([
      { role: "user", text: "go", images: ["AAAA"] },
      { role: "tool", text: "out", images: [] },
    ]);
  });

  test("streams reasoning, text and calls chunk by chunk", async () => {
    const model = await start();
    model.script("go", REPLY);
    const events = await eventsOf(await post(model, path(true), { ...body, stream: true }));
    expect(events.map(delta).filter(Boolean)).toEqual(["Hm", "m.", "Hé", "llo", '{"a":1}']);
  });

  test("fails in its own error format", async () => {
    const model = await start();
    model.script("go", { error: { status: 429, message: "slow down" } });
    const response = await post(model, path(true), { ...body, stream: true });
    expect([response.status, (await response.json()).error.message]).toEqual([429, "slow down"]);
  });
});
