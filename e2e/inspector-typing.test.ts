/** Nothing that is typed into the inspector is lost, sent twice or sent to the wrong place. */
import { fakeAgent, gate } from "@turnwise/testkit";
import { expect, test } from "vitest";
import { obey, slowAgent } from "./inspector/fake-server.ts";
import { PHONE } from "./inspector/stage.ts";
import { eventually, useChromium } from "./inspector/tabs.ts";

const { serve, open } = useChromium();

test("a queued prompt is kept as unsent when the session closes, and when the server stops", async () => {
  const server = await serve();
  const { page, send, act, button, queued, unsent, turns, prompts } = await open(await server.begin("wait"));
  await send("wait again");
  await queued.waitFor();
  await act("Close session");
  await page.reload();
  expect(await unsent.innerText()).toMatch(/unsent.*wait again/s);
  await button("Send again").click();
  await eventually(turns).toEqual(["interrupted", "running"]);

  await send("second");
  await queued.waitFor();
  await server.stop();
  await server.restart();
  await unsent.getByText("second").waitFor();
  await button("Send again").click();
  await eventually(prompts).toEqual(["wait", "wait again", "second"]);
  await eventually(() => unsent.count()).toBe(0);
});

test("a prompt sent while the server is down is kept as unsent, across a reload too, and then runs once", async () => {
  const server = await serve({ idleMs: 900_000 });
  const { page, send, button, unsent, turns, prompts } = await open(await server.begin("first"));
  await eventually(turns).toEqual(["completed"]);
  await server.stop();
  await send("second");
  await unsent.getByText("unsent").waitFor();
  const url = page.url();
  await page.goto("about:blank");
  await page.goto(await server.restartForNewPage(url));
  expect(await unsent.innerText()).toMatch(/unsent.*second/s);
  await button("Send again").click();
  await eventually(prompts).toEqual(["first", "second"]);
  await eventually(() => unsent.count()).toBe(0);
});

test("a reason that is half typed is still there after a reload, and goes with the denial", async () => {
  const server = await serve();
  const { page, transcript } = await open(await server.begin("run make"));
  const reason = page.getByLabel("Reason, if you deny");
  await reason.fill("not on a Friday");
  await page.reload();
  expect(await reason.inputValue()).toBe("not on a Friday");
  await reason.press("Enter");
  await transcript.getByText("not on a Friday").first().waitFor();
  await eventually(() => page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("Friday");
});

test("a slow start doesn't take the reader from another session, and one that fails returns to the form", async () => {
  const start = gate();
  const server = await serve({ agents: { slow: { adapter: slowAgent(start) }, fake: { adapter: fakeAgent(obey) } } });
  await server.begin("the other");
  const { page, field, send, list } = await open(server.url);
  await send("the slow one");
  await start.reached;
  await list.getByRole("link", { name: /the other/ }).click();
  await page.getByText("Heard the other").waitFor();
  await field.fill("half a ");
  const url = page.url();
  start.open();
  await list.getByText("slow · starting").waitFor({ state: "detached" });
  await page.keyboard.type("sentence");
  expect([page.url(), await field.inputValue()]).toEqual([url, "half a sentence"]);

  await list.getByRole("link", { name: "New session" }).click();
  await page.getByLabel("Folder").fill("missing");
  await send("keep me");
  expect(await page.getByRole("alert").innerText()).toContain("missing");
  expect([await field.inputValue(), await page.getByLabel("Folder").inputValue()]).toEqual(["keep me", "missing"]);
});

test("a double click withdraws one prompt into the field, or stops one turn, and a stop is told once", async () => {
  const agents = {
    fake: { adapter: fakeAgent((turn) => Promise.resolve(turn.say(["So ", "far"])).then(() => turn.wait())) },
  };
  const server = await serve({ agents });
  const { page, send, field, queued, button, turns, transcript } = await open(await server.begin("one"));
  for (const text of ["two", "three", "four"]) await send(text);
  await eventually(() => queued.count()).toBe(3);
  // The second click comes once the page has changed, as a person's does.
  async function doubleClick(target, changed) {
    const { x, y } = await target.boundingBox();
    await page.mouse.click(x + 9, y + 9);
    await changed();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
  await doubleClick(button("Withdraw").last(), () => eventually(() => queued.count()).toBe(2));
  expect(await field.inputValue()).toBe("four");
  await doubleClick(button("Stop"), () => eventually(turns).toEqual(["interrupted", "running"]));
  await button("Queue").click();
  await eventually(() => queued.locator(".line-text").allInnerTexts()).toEqual(["three", "four"]);
  expect(await turns()).toEqual(["interrupted", "running"]);
  expect((await transcript.innerText()).match(/interrupted/g)).toHaveLength(1);
});

test("sending while scrolled up shows the prompt", async () => {
  const server = await serve();
  const { send, button, transcript, turns } = await open(await server.begin("line\n\n".repeat(150)));
  await eventually(turns).toEqual(["completed"]);
  await transcript.press("Home");
  await button("Latest").waitFor();
  await send("down here");
  const reply = transcript.getByText("Heard down here");
  await eventually(async () => (await reply.boundingBox()).y).toBeLessThan(860);
  expect(await button("Latest").count()).toBe(0);
});

test("on a phone, the pickers stay on the screen during a turn", async () => {
  const server = await serve();
  const { page, button } = await open(await server.begin("wait"), PHONE);
  await button("Steer").waitFor();
  const reachable = await page.locator(".composer :is(select, button)").evaluateAll((controls) =>
    controls.map((control) => {
      const { left, right, top, height } = control.getBoundingClientRect();
      return [left + 4, right - 4].every((x) => control.contains(document.elementFromPoint(x, top + height / 2)));
    }),
  );
  expect(reachable).toEqual(Array(6).fill(true));
});
