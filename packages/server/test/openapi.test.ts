import { validate } from "@readme/openapi-parser";
import { expect, it } from "vitest";
import { configSchema, listSchema, pageSchema } from "../src/schemas.ts";
import { recordingOf } from "./puppet.ts";
import { startRig } from "./rig.ts";

it("serves a valid OpenAPI document of the schemas that check requests", async () => {
  const { body } = await (await startRig()).call("GET", "/openapi.json");
  expect(await validate(structuredClone(body), { resolve: { external: false } })).toMatchObject({ valid: true });
  const { post } = body.paths["/api/sessions/{id}/prompts"];
  expect(post.parameters.map(({ name }) => name)).toEqual(["id", "Idempotency-Key"]);
  const name = post.requestBody.content["application/json"].schema.$ref.split("/").at(-1);
  expect(body.components.schemas[name]).toMatchObject({ required: ["prompt"], additionalProperties: false });
  expect(JSON.stringify(body.components.schemas.SessionEvent)).toContain("#/components/schemas/Item");
});

it("answers with nothing that the document leaves out", async () => {
  const rig = await startRig();
  const session = await rig.create();
  await session.prompt("hi");
  await rig.client.fork(session.id);
  await rig.client.addRecording(recordingOf());
  for (const [route, schema] of [
    ["/config", configSchema],
    ["/sessions", listSchema],
    [`/sessions/${session.id}/page?limit=1`, pageSchema],
  ]) {
    const { body } = await rig.call("GET", route);
    expect(schema.parse(body)).toEqual(body);
  }
});
