/** An attached image outlasts a reload, however slow the browser's database is, or the page says that it is lost. */
import { gate } from "@turnwise/testkit";
import { expect, test } from "vitest";
import { slowAgent } from "./inspector/fake-server.ts";
import { eventually, partsOf, useChromium } from "./inspector/tabs.ts";

const { serve, open } = useChromium();

async function pickImage({ page }, width = 20) {
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width, height: 20 } });
  await page
    .getByRole("main")
    .locator("input[type=file]")
    .setInputFiles({ name: "a.png", mimeType: "image/png", buffer });
}

async function attachImage(tab, number = 1) {
  await pickImage(tab, 20 * number);
  await tab.button(`Remove image ${number}`).waitFor();
}

/** Opens the page's database in a tab of its own, which can keep every other transaction waiting. */
async function openDatabase({ page, context }) {
  const url = new URL("/database", page.url()).href;
  const holder = await context.newPage();
  await holder.route(url, (route) => route.fulfill({ contentType: "text/html", body: "" }));
  await holder.goto(url);
  const handle = await holder.evaluateHandle(async () => {
    const done = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const request = indexedDB.open("keyval-store");
    request.onupgradeneeded = () => request.result.createObjectStore("keyval");
    const database = await done(request);
    const store = () => database.transaction("keyval", "readwrite").objectStore("keyval");
    let held = false;
    const spin = (within) => held && done(within.count()).then(() => void spin(within));
    return {
      count: () => done(store().count()),
      hold() {
        held = true;
        return spin(store());
      },
      release() {
        held = false;
      },
    };
  });
  await page.bringToFront();
  const release = () => handle.evaluate((database) => database.release());
  return {
    count: () => handle.evaluate((database) => database.count()),
    hold: () => handle.evaluate((database) => database.hold()),
    release,
    /** Loads the page again, and none of the writes that waited happens. */
    async reload(meanwhile = async (address) => address) {
      const left = page.url();
      await page.goto("about:blank");
      const address = await meanwhile(left);
      await release();
      await page.goto(address);
    },
  };
}

test("a reload keeps the form's text and image, a slow start's first prompt, and a draft's image", async () => {
  const start = gate();
  const server = await serve({ agents: { fake: { adapter: slowAgent(start) } } });
  const tab = await open(server.url);
  const { page, field, button, transcript } = tab;
  await field.fill("my first prompt");
  await attachImage(tab);
  await page.reload();
  await button("Remove image 1").waitFor();
  await button("Start").dblclick();
  await start.reached;
  await page.reload();
  await page.getByRole("main").getByText("my first prompt").waitFor();
  start.open();
  await transcript.getByText("Heard my first prompt with an image").waitFor();
  expect((await server.client.list()).sessions).toMatchObject([{ turns: 1 }]);

  await attachImage(tab);
  await field.fill("a draft");
  await page.reload();
  await field.press("Enter");
  await transcript.getByText("Heard a draft with an image").waitFor();
});

test("an image that goes to a start and back to the form needs no write, and a removed one stays removed", async () => {
  const tab = await open((await serve()).url);
  const { page, send, button } = tab;
  const database = await openDatabase(tab);
  const now = Date.now();
  await page.clock.setFixedTime(now);
  await attachImage(tab);
  await attachImage(tab, 2);
  const second = await button("Remove image 2").locator("img").getAttribute("src");
  await database.hold();
  await button("Remove image 1").click();
  await page.getByLabel("Folder").fill("missing");
  await send("keep me");
  await page.getByRole("alert").waitFor();
  await database.reload();
  expect(await button("Remove image 1").locator("img").getAttribute("src")).toBe(second);
  expect(await button("Remove image 2").count()).toBe(0);

  expect(await database.count()).toBe(2);
  await page.clock.setFixedTime(now + 120_000);
  await page.reload();
  await eventually(database.count).toBe(1);
  await button("Remove image 1").waitFor();
});

test("an unsent prompt keeps its image, and the browser drops the image once the server has it", async () => {
  const server = await serve({ idleMs: 900_000 });
  const tab = await open(await server.begin("first"));
  const { send, button, unsent, turns, transcript } = tab;
  const database = await openDatabase(tab);
  await eventually(turns).toEqual(["completed"]);
  await attachImage(tab);
  await server.stop();
  await database.hold();
  await send("second");
  await unsent.getByText("unsent").waitFor();
  await database.reload((address) => server.restartForNewPage(address));
  await button("Send again").click();
  await transcript.getByText("Heard second with an image").waitFor();
  await eventually(database.count).toBe(0);
});

test("an image shows that it is being saved, and is reported as lost if the page closes first", async () => {
  const tab = await open((await serve()).url);
  const { page, field, button } = tab;
  const database = await openDatabase(tab);
  await field.fill("look at this");
  await database.hold();
  await pickImage(tab);
  await button("Remove image 1 (saving)").waitFor();
  await database.reload();
  expect(await page.getByRole("alert").innerText()).toBe("The browser did not keep 1 image of this prompt.");
  expect(await field.inputValue()).toBe("look at this");
  await button("Dismiss").click();
  await page.reload();
  await field.waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("a prompt is withdrawn only once its image is stored, and another tab gets that image too", async () => {
  const server = await serve();
  const url = await server.begin("wait");
  const tab = await open(url);
  const { page, send, button, queued } = tab;
  const other = partsOf(await tab.context.newPage());
  await other.page.goto(url);
  const database = await openDatabase(tab);
  await attachImage(tab);
  await send("second");
  await queued.waitFor();
  await eventually(database.count).toBe(0);
  await database.hold();
  await button("Withdraw").click();
  await button("Remove image 1 (saving)").waitFor();
  await eventually(() => other.field.inputValue()).toBe("second");
  expect([await queued.count(), await other.page.getByRole("alert").count()]).toEqual([1, 0]);
  await database.release();
  await queued.waitFor({ state: "detached" });
  await page.reload();
  await button("Remove image 1").waitFor();
  await other.button("Remove image 1").waitFor();
});
