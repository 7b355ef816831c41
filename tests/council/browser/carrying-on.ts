// A council outlives a reload, a dropped connection and a closed tab, and is paid for once.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import {
  alerted,
  ask,
  assertOnScreen,
  button,
  cards,
  check,
  ended,
  eventually,
  field,
  type Scene,
  type Size,
  tap,
} from "./support.ts";

/** A second charge would be refused. */
const ONE_QUESTION = { settings: { MAX_QUESTIONS_PER_DAY: "1", IP_MAX_PER_DAY: "1" } };
const WHOLE = "Widow Widdershins Lorekeeper Ozzimandias Mother Clerk";
/** Only the call that was abandoned is made again. */
const CARRIED_ON = "Widow Widdershins Lorekeeper Ozzimandias Ozzimandias Mother Clerk";

async function askUntilOzzimandias(scene: Scene, question: string): Promise<Page> {
  const page = await scene.open(undefined, ONE_QUESTION);
  scene.stall("Ozzimandias");
  await ask(page, question);
  await page.getByText("Ozzimandias is thinking").waitFor();
  await eventually("he is asked", () => scene.calls().endsWith("Ozzimandias"));
  return page;
}

const askedAgain = ({ calls }: Scene) =>
  eventually("he is asked again", () => calls().endsWith("Ozzimandias Ozzimandias"));

export function carryingOn(size: Size): void {
  check(size, "a reload is warned of, and carries the council on with no tap", async (scene) => {
    const page = await askUntilOzzimandias(scene, "Will it outlast a reload?");
    const [address, before] = [page.url(), await cards(page)];
    await scene.shoot(page, "running");
    const warning = page.waitForEvent("dialog");
    const reloaded = page.reload();
    assert.equal((await warning).type(), "beforeunload");
    await (await warning).accept();
    await reloaded;
    await page.getByText("Ozzimandias is thinking").waitFor();
    assert.equal(await cards(page), before);
    await askedAgain(scene);
    await scene.shoot(page, "reloaded");

    page.on("dialog", () => assert.fail("Back does not leave the council"));
    await page.evaluate(() => history.back());
    await page.getByText("Your council is still sitting").waitFor();
    scene.model.release();
    await page.getByText("Your council has ended").waitFor();
    await tap(button(page, "Return to it"));
    await ended(page);
    assert.deepEqual([page.url(), scene.calls()], [address, CARRIED_ON]);
  });

  check(size, "a reader sees it stop, and its asker's two tabs carry it on once", async (scene) => {
    const page = await askUntilOzzimandias(scene, "Will it outlast my leaving?");
    const [address, context] = [page.url(), page.context()];
    const reader = await scene.open(address);
    await reader.getByText("still sitting").waitFor();
    await reader.evaluate(() => scrollTo(0, 500));
    await scene.shoot(reader, "share-sitting");
    await page.close();
    await reader.getByText("This council has stopped, unfinished: 3 of 5").waitFor();
    await assertOnScreen(reader.locator("#status"));
    assert.equal(await button(reader, "Carry on").count(), 0);
    await scene.shoot(reader, "share-stopped");

    const [first, second] = [await context.newPage(), await context.newPage()];
    for (const tab of [first, second]) await tab.goto(address);
    await assertOnScreen(button(first, "Carry on"));
    await scene.shoot(first, "share-carry-on");
    assert.equal(scene.model.posts.length, 4);
    // Not a click, which would wait for ever on the tab that was too slow to still offer it.
    await Promise.all([first, second].map((it) => it.locator("#carry-on").dispatchEvent("click")));
    for (const tab of [first, second]) await tab.getByText("Ozzimandias is thinking").waitFor();
    await askedAgain(scene);

    // Whichever tab runs it, dismissing it in one stops it in both.
    await tap(button(second, "Dismiss the council"));
    await alerted(first, "You dismissed this council");
    await second.goBack();
    const stored = async () => (await (await fetch(`${address}.json`)).json()).council;
    await eventually("it stops", async () => (await stored()).status === "stopped");
    await Promise.all([first, second].map((tab) => tap(button(tab, "Carry on"))));
    scene.model.release();
    for (const tab of [first, second]) await ended(tab);
    assert.equal(scene.calls(), CARRIED_ON.replace("Ozzimandias", "$& $&"));

    const cue = button(reader, "The verdict is in");
    await assertOnScreen(cue);
    assert.equal(await cards(reader), await cards(first));
    assert.equal(await reader.locator("#status").innerText(), "");
    await scene.shoot(reader, "share-cue");
    await tap(cue);
    await assertOnScreen(reader.locator(".verdict h2"));
  });

  check(size, "a dropped connection takes one tap, and a silent one may recover", async (scene) => {
    const page = await askUntilOzzimandias(scene, "Will it outlast a tunnel?");
    scene.network.cut();
    await alerted(page, "The connection broke");
    await assertOnScreen(button(page, "Carry on"));
    assert.equal(await page.locator("#waiting").isVisible(), false);
    await scene.shoot(page, "dropped");
    await tap(button(page, "Carry on"));
    await askedAgain(scene);

    scene.network.hold("chunk", /^:/);
    await alerted(page, "The connection broke");
    await assertOnScreen(button(page, "Carry on"));
    scene.model.release();
    scene.network.release();
    await ended(page);
    assert.equal(await page.locator("#trouble").innerText(), "");
    assert.equal(await page.locator(".card").count(), 6);
    assert.equal(scene.calls(), CARRIED_ON);
  });

  check(size, "trying again after a stall is the same council", async (scene) => {
    const page = await scene.open(undefined, ONE_QUESTION);
    scene.network.hold("headers", /council/);
    await ask(page, "Is anybody there?");
    await alerted(page, "Try again");
    await assertOnScreen(page.locator("#refusal"));
    await scene.shoot(page, "no-headers");
    // Holding something else leaves the first request stalled.
    scene.network.hold("headers", /nothing/);
    await tap(button(page, "Convene the council"));
    await ended(page);
    assert.equal(scene.calls(), WHOLE);

    // Asked on purpose, the same words are a new question.
    await tap(button(page, "Ask another question"));
    await tap(button(page, "Convene the council"));
    await alerted(page, "midnight UTC");
    await assertOnScreen(page.locator("#refusal"));
    await scene.shoot(page, "refused");
    await page.reload();
    assert.equal(await field(page).inputValue(), "Is anybody there?");
  });

  check(
    size,
    "a hung model costs nothing, and recent councils tell how each stands",
    async (scene) => {
      const page = await scene.open(undefined, { settings: { MAX_QUESTIONS_PER_DAY: "1" } });
      scene.model.hold("request", /Will it hang/);
      await ask(page, "Will it hang?");
      await page.waitForURL("**/c/*");
      const hung = page.url();
      await tap(button(page, "Dismiss the council"));
      await ask(page, "May I start again?");
      await ended(page);
      assert.equal(await page.locator(".card").count(), 6);
      assert.equal(await page.locator("#trouble").innerText(), "");

      // An entry as an earlier release kept it.
      const old = { path: new URL(page.url()).pathname, question: "May I start again?" };
      await page.evaluate((old) => {
        const [, ...rest] = JSON.parse(localStorage["woo-recent"]);
        localStorage["woo-recent"] = JSON.stringify([old, ...rest]);
      }, old);
      await page.goto(scene.network.url);
      await tap(page.getByText("Your recent councils"));
      const listed = async () => {
        for (const state of ["Verdict given", "Stopped"]) {
          await page.getByText(new RegExp(`^\\w+ \\d+, \\d{4}.+ · ${state}$`)).waitFor();
        }
      };
      await listed();
      await scene.shoot(page, "recent");
      await tap(button(page, "Forget them"));
      assert.equal(await page.locator("#recent li").count(), 0);
      await scene.shoot(page, "forgotten");
      await tap(button(page, "Undo"));
      await listed();

      // Its question was given back and has been spent since, so now it would be a second.
      await tap(button(page, "Carry on"));
      await alerted(page, "recognise your knock");
      assert.equal(page.url(), hung);
      await page.goBack();
      await tap(button(page, "Forget them"));
      await page.reload();
      assert.equal(await page.locator("#recent").isVisible(), false);
    },
  );
}
