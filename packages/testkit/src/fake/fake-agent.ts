import { type Adapter, CALL_KINDS, CAPABILITIES, type Capability } from "@turnwise/core";
import type { FakeAgentOptions, FakeTurn } from "./api.ts";
import { FakeDecoder } from "./decoder.ts";
import { FakeProcess } from "./process.ts";

const LACKING: Capability[] = ["updatedInput", "listSessions"];

/**
 * An agent for an app's tests, in this process and with no model. `script` is called for each prompt and plays that
 * turn. The default repeats the prompt.
 *
 * @example fakeAgent(async (turn) => turn.say((await turn.command("npm test")).status))
 */
export function fakeAgent(
  script: (turn: FakeTurn) => unknown = (turn) => turn.say(turn.prompt),
  { name = "fake", without = [], policyKinds = [...CALL_KINDS], loggedIn = true }: FakeAgentOptions = {},
): Adapter {
  return {
    contract: 1,
    name,
    protocol: "fake",
    capabilities: CAPABILITIES.filter((each) => !LACKING.includes(each) && !without.includes(each)),
    native: ["tools", "output", "context"],
    policyKinds,
    connect: async (context) => new FakeProcess(context, script, loggedIn),
    createDecoder: (context) => new FakeDecoder(context),
  };
}
