import { openSqliteStore } from "@turnwise/store-sqlite";
import { onTestFinished } from "vitest";
import { CALL_KINDS } from "../../src/index.ts";
import { liveAdapter, puppet } from "../node/puppet.ts";

/** A puppet whose decoder has the optional members too. What they are asked is in `asked`. */
export async function controlled(options = {}, more = {}) {
  const asked = [];
  const { createDecoder } = liveAdapter();
  const { closes, ...rest } = more;
  const run = await puppet(options, {
    native: ["tools"],
    policyKinds: CALL_KINDS,
    createDecoder: (context) => ({
      ...createDecoder(context),
      respond: (response) => asked.push(response),
      recall: (id) => asked.push({ type: "recall", id }),
      ...(closes && { close: () => context.write(JSON.stringify({ type: "close" })) }),
    }),
    ...rest,
  });
  const last = (type) => run.commands.findLast((command) => command.type === type);
  const reply = (type, fields = {}) => run.say({ type: "reply", id: last(type).id, ...fields });
  return { ...run, asked, last, reply };
}

export async function memoryStore() {
  const store = await openSqliteStore({ path: ":memory:" });
  onTestFinished(() => store.close());
  return store;
}

export const outcome = (promise) => promise.catch((error) => error);
