// Moving about: the form, history, and taps that come twice.

import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import {
  alerted,
  ask,
  assertOnScreen,
  button,
  cards,
  check,
  ended,
  field,
  type Size,
  shareLink,
  tap,
} from "./support.ts";

const seats = (page: Page) => page.locator(".seat").allTextContents();

export function visit(size: Size): void {
  /** Taps `control`, and again on that spot once `next` shows. The second tap must hit nothing. */
  const tapTwice = async (control: Locator, next: Locator) => {
    const page = control.page();
    await page.locator(".guarded").waitFor({ state: "detached" });
    await control.scrollIntoViewIfNeeded();
    const box = await control.boundingBox();
    assert.ok(box);
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    const { touchscreen, mouse } = page;
    const touch = () => (size.options.hasTouch ? touchscreen.tap(x, y) : mouse.click(x, y));
    // However slow this machine is, no time passes for the page between the two.
    await page.clock.pauseAt(await page.evaluate(() => Date.now() + 600_000));
    await touch();
    await next.waitFor();
    await page.waitForLoadState();
    const hit = await page.evaluate((at) => document.elementFromPoint(at.x, at.y)?.tagName, {
      x,
      y,
    });
    assert.equal(hit, "HTML", `after ${control}`);
    await touch();
    await page.clock.resume();
  };

  check(size, "a second tap does nothing, after any change of view", async (scene) => {
    const page = await scene.open();
    await page.clock.install();
    const chosen = await seats(page);
    await field(page).fill("Did I tap twice?");
    await tapTwice(button(page, "Convene the council"), page.locator("#asked"));
    await ended(page);
    await tapTwice(button(page, "Ask another question"), field(page));
    await page.getByText("Your recent councils").click();
    await tapTwice(button(page, "Forget them"), button(page, "Undo"));
    await tapTwice(button(page, "Undo"), button(page, "Forget them"));
    await tapTwice(page.getByRole("link", { name: "Did I tap twice?" }), page.locator("#asked"));
    await page.reload();
    await tapTwice(page.getByRole("link", { name: "Ask your own question" }), field(page));
    assert.deepEqual(await seats(page), chosen);
    assert.equal(scene.network.posts.length, 1);
  });

  check(size, "after Back the form tells of the council, and starts no twin", async (scene) => {
    const page = await scene.open();
    scene.stall("Widdershins");
    await ask(page, "Will it pause?");
    await page.waitForURL("**/c/*");
    const link = await shareLink(page);
    assert.equal(page.url(), link);
    await page.goBack();
    await assertOnScreen(page.getByText("Your council is still sitting"));
    assert.equal(await field(page).inputValue(), "Will it pause?");
    await scene.shoot(page, "back");
    await tap(button(page, "Convene the council"));
    await page.waitForURL(link);
    await page.goBack();
    await field(page).waitFor();
    await page.goForward();
    scene.model.release();
    await ended(page);
    assert.equal(scene.network.posts.length, 1);
    const whole = await cards(page);

    page.on("dialog", () => assert.fail("a finished council needs no warning"));
    await page.reload();
    assert.equal(await cards(page), whole);
    await page.evaluate(() => history.back());
    await field(page).waitFor();
    await page.waitForLoadState();
    assert.equal(await page.locator("#ongoing").isVisible(), false);
    assert.equal(await page.locator("#recent a").getAttribute("href"), new URL(link).pathname);
    await page.evaluate(() => history.forward());
    await page.locator(".verdict").waitFor();
  });

  check(
    size,
    "Enter seats a wizard, whose name stays clear, and a reload keeps the form",
    async (scene) => {
      const page = await scene.open();
      await scene.shoot(page, "form");
      await field(page).fill("?".repeat(601));
      for (const id of ["thenwhat", "morrow", "morrow"]) {
        await page.locator(`[value=${id}]`).press("Enter");
      }
      const chosen = await seats(page);
      assert.deepEqual([chosen[0], chosen.at(-1)], ["6", "5"]);
      await tap(button(page, "Convene the council"));
      await alerted(page, "The question has 601 characters");
      assert.equal(scene.network.posts.length, 1);
      await page.reload();
      assert.equal(await field(page).inputValue(), "?".repeat(601));
      assert.deepEqual(await seats(page), chosen);

      for (const width of [320, 360, size.options.viewport?.width ?? 0]) {
        await page.setViewportSize({ width, height: 720 });
        const covered = await page.locator(".wizard").evaluateAll((tiles) =>
          tiles.flatMap((tile) => {
            const name = document.createRange();
            name.selectNodeContents(tile.querySelector(".name") ?? tile);
            const text = name.getBoundingClientRect();
            const seat = (tile.querySelector(".seat") ?? tile).getBoundingClientRect();
            return text.right > seat.left && text.top < seat.bottom ? [name.toString()] : [];
          }),
        );
        assert.deepEqual(covered, [], `at ${width}`);
      }
    },
  );
}
