// What goes wrong in a real visit, on a phone and a desktop. tests/council/browser.rs starts this,
// and scripts the model's answer to each question. Set SCREENSHOTS to a folder to keep pictures.

import assert from "node:assert/strict";
import { describe, type TestContext, test } from "node:test";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { relay } from "./relay.ts";
import { alerted, ask, COUNCIL_URL, cards, ended, open, overflows, shareLink } from "./support.ts";

const SIZES: Record<string, BrowserContextOptions> = {
  phone: { viewport: { width: 390, height: 720 }, hasTouch: true, isMobile: true },
  desktop: { viewport: { width: 1280, height: 800 } },
};
const LONG = "My landlord has offered a five-year lease, and my sister says that I am mad. "
  .repeat(5)
  .slice(0, 345);

const field = (page: Page) => page.getByLabel("What troubles you?");
const button = (page: Page, name: string) => page.getByRole("button", { name });
const seats = (page: Page) => page.locator(".seat").allTextContents();
const isOnScreen = (locator: Locator) =>
  locator.evaluate((element) => {
    const { top, bottom, height } = element.getBoundingClientRect();
    return height > 0 && top >= 0 && bottom <= innerHeight;
  });

for (const [size, options] of Object.entries(SIZES)) {
  const visit = async (t: TestContext, url = COUNCIL_URL, more: BrowserContextOptions = {}) => {
    const page = await open(url, { ...options, ...more });
    t.after(() => page.context().close());
    return page;
  };
  const shoot = async (page: Page, name: string) => {
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${size}-${name}.png` });
  };

  // Most of these wait on a timer, so they overlap well.
  describe(size, { concurrency: 4 }, () => {
    test("the share page follows a council that sits, with or without script", async (t) => {
      const page = await visit(t);
      const readers = [await visit(t), await visit(t, COUNCIL_URL, { javaScriptEnabled: false })];
      await ask(page, "Can I follow it?");
      await page.waitForURL("**/c/*");
      await Promise.all(readers.map((reader) => reader.goto(`${page.url()}/`)));
      for (const reader of readers) await reader.getByText("still sitting").waitFor();
      if (readers[0]) await shoot(readers[0], "share-sitting");
      await ended(page);
      for (const reader of readers) {
        await reader.locator(".verdict").waitFor();
        assert.equal(await cards(reader), await cards(page));
        assert.equal(await reader.locator("#status").innerText(), "");
        assert.match(
          await reader.locator("time").innerText(),
          /^\d{4}-\d\d-\d\d at \d\d:\d\d UTC$/i,
        );
      }
    });

    test("leaving a running council is warned of, and its page says that it stopped", async (t) => {
      const page = await visit(t);
      await ask(page, "Will it hang?");
      await page.getByText("Widdershins is thinking").waitFor();
      await shoot(page, "running");
      const before = await cards(page);
      await page.evaluate(() => scrollTo(0, 0));
      const warning = page.waitForEvent("dialog");
      const reloaded = page.reload();
      assert.equal((await warning).type(), "beforeunload");
      await (await warning).accept();
      await reloaded;
      assert.equal(await cards(page), before);
      await page.getByText("This council has stopped, and will stay unfinished: 1 of 5").waitFor();
      assert.equal(await isOnScreen(page.locator("#status")), true);
      await shoot(page, "share-stopped");
    });

    test("a silent drop is reported with the share page, and a recovery is taken up", async (t) => {
      const network = await relay(COUNCIL_URL);
      t.after(network.close);
      const page = await visit(t, network.url);
      network.hold(/event: wizard/);
      await ask(page, "Will it pause?");
      await page.locator(".card").waitFor();
      await alerted(page, "The connection broke");
      const offer = page.getByRole("link", { name: "Open its share page" });
      assert.equal(await offer.getAttribute("href"), page.url());
      assert.equal(await isOnScreen(offer), true);
      assert.equal(await page.locator("#waiting").isVisible(), false);
      await shoot(page, "dropped");
      network.release();
      await page.locator(".verdict").waitFor();
      assert.equal(await page.locator("#trouble").innerText(), "");
    });

    test("a question that gets no headers is reported, and can be sent again", async (t) => {
      const network = await relay(COUNCIL_URL);
      t.after(network.close);
      const page = await visit(t, network.url);
      network.hold("headers");
      await ask(page, "Is anybody there?");
      await alerted(page, "The connection broke");
      assert.equal(await isOnScreen(page.locator("#refusal")), true);
      await shoot(page, "no-headers");
      network.hold(/matches nothing/);
      await button(page, "Convene the council").click();
      await page.locator(".verdict").waitFor();
    });

    test("Back, Forward and reload keep the council, and the form lists it", async (t) => {
      const page = await visit(t);
      await ask(page, "Will it pause?");
      await page.waitForURL("**/c/*");
      const link = await shareLink(page);
      assert.equal(page.url(), link);
      await page.goBack();
      assert.equal(await field(page).inputValue(), "Will it pause?");
      await field(page).waitFor();
      await page.goForward();
      await ended(page);
      const whole = await cards(page);

      page.on("dialog", () => assert.fail("a finished council needs no warning"));
      await page.reload();
      assert.equal(await cards(page), whole);
      await page.evaluate(() => history.back());
      await field(page).waitFor();
      await page.waitForLoadState();
      await page.evaluate(() => history.forward());
      await page.locator(".verdict").waitFor();

      const later = await page.context().newPage();
      await later.goto(COUNCIL_URL);
      await later.getByText("Your recent councils").click();
      await shoot(later, "recent");
      assert.equal(await later.getByRole("link", { name: "Will it pause?" }).count(), 1);
      assert.equal(await later.locator("#recent a").getAttribute("href"), new URL(link).pathname);
      await button(later, "Forget them").click();
      await later.reload();
      assert.equal(await later.locator("#recent").isVisible(), false);
    });

    test("Enter seats a wizard, and a refused question survives a reload", async (t) => {
      const page = await visit(t);
      const posts: string[] = [];
      page.on("request", (it) => it.method() === "POST" && posts.push(it.url()));
      await field(page).fill("?".repeat(601));
      for (const id of ["thenwhat", "morrow", "morrow"]) {
        await page.locator(`[value=${id}]`).press("Enter");
      }
      const chosen = await seats(page);
      assert.deepEqual([chosen[0], chosen.at(-1)], ["6", "5"]);
      await button(page, "Convene the council").click();
      await alerted(page, "601 characters");
      assert.equal(posts.length, 1);
      await page.reload();
      assert.equal(await field(page).inputValue(), "?".repeat(601));
      assert.deepEqual(await seats(page), chosen);
    });

    test("a question that a cap refused survives a reload, though it was not retyped", async (t) => {
      const page = await visit(t);
      for (const question of ["Once?", "Twice?"]) {
        await ask(page, question);
        await ended(page);
        await button(page, "Ask another question").click();
      }
      await button(page, "Convene the council").click();
      await alerted(page, "recognise your knock");
      assert.equal(await isOnScreen(page.locator("#refusal")), true);
      await shoot(page, "refused");
      await page.reload();
      assert.equal(await field(page).inputValue(), "Twice?");
    });

    test("no wizard's name runs under their seat", async (t) => {
      const page = await visit(t);
      await page.locator("[value=thenwhat]").check();
      await shoot(page, "roster");
      for (const width of [320, 360, options.viewport?.width ?? 0]) {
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
    });

    test("a long question leaves room, a second tap does nothing, and the verdict has a cue", async (t) => {
      const network = await relay(COUNCIL_URL);
      t.after(network.close);
      const page = await visit(t, network.url);
      network.hold(/event: council/);
      await field(page).fill(LONG);
      const box = await button(page, "Convene the council").boundingBox();
      assert.ok(box);
      const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
      const tap = () => (options.hasTouch ? page.touchscreen.tap(x, y) : page.mouse.click(x, y));
      await tap();
      await page.waitForURL("**/c/*");
      await tap();
      network.release();
      await page.locator(".verdict").waitFor();
      assert.equal(await isOnScreen(page.locator(".card .summary").first()), true);
      assert.equal(await overflows(page), false);

      const cue = button(page, "The verdict is in");
      await cue.waitFor();
      assert.equal(await isOnScreen(cue), true);
      await shoot(page, "long");
      if (options.isMobile) {
        const isCut = () =>
          page.locator("#asked").evaluate((it) => it.scrollHeight > it.clientHeight + 2);
        assert.equal(await isCut(), true);
        await page.getByText("The whole question").click();
        assert.equal(await isCut(), false);
      }
      await cue.click();
      await cue.waitFor({ state: "hidden" });
      assert.equal(await isOnScreen(page.locator(".verdict h2")), true);
      await shoot(page, "verdict");
    });

    test("both pages tell of outages, and of a turn that was not stored", async (t) => {
      const page = await visit(t);
      await ask(page, "Is everything down?");
      await button(page, "No verdict").waitFor();
      await ended(page);
      const remarks = await page.locator("#remarks").innerText();
      assert.match(remarks, /search failed.*model was down/s);
      assert.equal(await isOnScreen(page.locator("#remarks")), true);
      await shoot(page, "outage");
      await page.reload();
      assert.equal(await page.locator("#remarks").innerText(), remarks);

      await page.getByRole("link", { name: "Ask your own question" }).click();
      await page.waitForLoadState();
      await ask(page, "Is a turn lost?");
      await alerted(page, "could not be stored");
      assert.equal(await isOnScreen(page.locator("#trouble")), true);
      await page.reload();
      const lost = page.locator("[data-wizard=widdershins]").getByText("could not be stored");
      await lost.scrollIntoViewIfNeeded();
      await shoot(page, "share-lost");
    });
  });
}
