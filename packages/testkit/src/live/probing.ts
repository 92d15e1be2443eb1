/** `probe()`. */
import { probe } from "@turnwise/core/node";
import { expect } from "vitest";
import type { Stage } from "./stage.ts";

export async function loggedIn(stage: Stage): Promise<void> {
  const { cwd, env, replaceEnv, host } = stage.rig.options;
  const found = await probe(stage.rig.adapter, { cwd, env, replaceEnv, host });

  expect({ installed: found.installed, error: found.error }).toEqual({ installed: true });
  expect(found.auth?.loggedIn).not.toBe(false);
  if (stage.setup.pinned) expect(found.version).toMatch(/\d+\.\d+/);
  const listed = (id: string): boolean =>
    stage.declared?.configOptions.some((option) => option.id === id && option.choices?.length) ?? false;
  if (listed("model")) expect(found.models).not.toEqual([]);
  if (listed("mode")) expect(found.modes).not.toEqual([]);
  expect(stage.model.requests, "requests to the model").toEqual([]);
}

export async function loggedOut(stage: Stage): Promise<void> {
  const { adapter, options, sandbox } = stage.rig;
  const changed = (await stage.setup.logOut?.(sandbox)) ?? {};
  const found = await probe(adapter, {
    cwd: options.cwd,
    host: options.host,
    env: { ...options.env, ...changed.env },
    replaceEnv: true,
  });
  expect(found).toMatchObject({ installed: true, auth: { loggedIn: false } });

  // A session either doesn't open, or says that it can't work.
  const outcome = await stage.open(changed).then(
    ({ state }) => state.info.auth,
    (error: unknown) => error,
  );
  expect(outcome).toMatchObject(outcome instanceof Error ? { code: "auth_required" } : { loggedIn: false });
  expect(stage.model.requests, "requests to the model").toEqual([]);
}
