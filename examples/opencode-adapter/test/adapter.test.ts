import { readFileSync } from "node:fs";
import { conformance } from "@turnwise/testkit/vitest";
import { expect, test } from "vitest";
import opencodeServe from "../src/adapter.ts";

conformance(opencodeServe, new URL("../recordings", import.meta.url));

test("the guide quotes the connection as it is", () => {
  const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8").replaceAll("\r\n", "\n");
  const [connect] = /^function connect.*?^}$/ms.exec(read("../src/adapter.ts"));
  expect(read("../../../docs/writing-an-adapter.md")).toContain(connect);
});
