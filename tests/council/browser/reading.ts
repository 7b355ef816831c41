// What both pages show of a council.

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
  overflows,
  type Size,
  tabTo,
  tap,
} from "./support.ts";

const LONG = "My landlord has offered a five-year lease, and my sister says that I am mad. "
  .repeat(5)
  .slice(0, 345);
const CODE = "    if ok:\n        pay(1,   2)\n\telse:\nIs this  right?";
/** 57 characters, in 171 bytes. */
const JAPANESE = "会社を辞めて本屋を開くべきでしょうか？".repeat(3);
const MANY_QUESTIONS = { settings: { MAX_QUESTIONS_PER_DAY: "9", IP_MAX_PER_DAY: "9" } };

/** Runs `look` on the asker's page once the council has ended, and then on its share page. */
async function onBothPages(page: Page, look: (name: string) => Promise<void>): Promise<void> {
  await ended(page);
  await look("live");
  await page.evaluate(() => scrollTo(0, 0));
  await page.reload();
  await look("share");
}

async function askNext(page: Page, question: string): Promise<void> {
  await page.goto(new URL("/", page.url()).href);
  await ask(page, question);
}

/** Where each line of the question starts, in characters from the leftmost. */
const indents = (page: Page) =>
  page.locator("#asked").evaluate(({ firstChild }) => {
    const box = (at: number) => {
      const range = new Range();
      range.setStart(firstChild as Node, at);
      range.setEnd(firstChild as Node, at + 1);
      return range.getBoundingClientRect();
    };
    const lines = firstChild?.textContent?.matchAll(/(?<=^[ \t]*)\S/gm) ?? [];
    const starts = [...lines].map(({ index }) => box(index));
    const edge = Math.min(...starts.map(({ left }) => left));
    return starts.map(({ left, width }) => Math.round((left - edge) / width));
  });

export function reading(size: Size): void {
  check(
    size,
    "the share page says when it cannot follow, and follows without script",
    async (scene) => {
      const page = await scene.open();
      scene.stall("Ozzimandias");
      await ask(page, "Can I follow it?");
      await page.getByText("Ozzimandias is thinking").waitFor();
      const reader = await scene.open(`${page.url()}/`, {
        permissions: ["clipboard-read", "clipboard-write"],
      });
      assert.equal(await cards(reader), await cards(page));
      await tap(button(reader, "Copy link"));
      await button(reader, "Copied").waitFor();
      assert.equal(await reader.evaluate(() => navigator.clipboard.readText()), page.url());

      await reader.evaluate(() => scrollTo(0, 500));
      const sitting = reader.getByText("still sitting, and unfinished: 3 of 5");
      const fails = async () => {
        await alerted(reader, "cannot reach the tower");
        await assertOnScreen(reader.locator("#trouble"));
        assert.equal(await sitting.isVisible(), false);
      };
      await reader.route("**/c/*", (route) => route.fulfill({ status: 503 }));
      await fails();
      await scene.shoot(reader, "share-down");
      await reader.unrouteAll();
      await sitting.waitFor();
      scene.network.hold("request", /^\/c\//);
      await fails();
      scene.network.release();

      const plain = await scene.open(page.url(), { javaScriptEnabled: false });
      await plain.getByText("still sitting").waitFor();
      scene.model.release();
      await ended(page);
      for (const view of [reader, plain]) {
        await view.locator(".verdict").waitFor();
        assert.equal(await cards(view), await cards(page));
        assert.equal(await view.locator("#status").innerText(), "");
        assert.equal(await view.locator("#trouble").innerText(), "");
        assert.match(await view.locator("time").innerText(), /^\d{4}-\d\d-\d\d at \d\d:\d\d UTC$/i);
      }
    },
  );

  check(size, "a question is shown as typed, and a table as a table", async (scene) => {
    const page = await scene.open(undefined, MANY_QUESTIONS);
    await ask(page, `\n${CODE}\n`);
    await onBothPages(page, async (name) => {
      assert.equal(await page.locator("#asked").innerText(), CODE);
      assert.deepEqual(await indents(page), [4, 8, 4, 0]);
      await scene.shoot(page, `code-${name}`);
    });
    await askNext(page, JAPANESE);
    await onBothPages(page, async (name) => {
      assert.equal(await page.getByText("The whole question").isVisible(), false);
      await scene.shoot(page, `japanese-${name}`);
    });
    await askNext(page, "Which is cheaper?");
    await onBothPages(page, async (name) => {
      assert.equal(await page.getByRole("columnheader").count(), 5);
      await page.getByRole("cell", { name: "£2,100" }).waitFor();
      assert.equal(await overflows(page), false);
      await scene.shoot(page, `table-${name}`);
    });
  });

  check(
    size,
    "a long question leaves room, and the keyboard reaches the verdict's cue",
    async (scene) => {
      const page = await scene.open();
      await ask(page, LONG);
      await onBothPages(page, async (name) => {
        await assertOnScreen(page.locator(".card .summary").first());
        assert.equal(await overflows(page), false);
        const cue = button(page, "The verdict is in");
        await assertOnScreen(cue);
        await scene.shoot(page, `long-${name}`);
        await tabTo(page, "#cue");
        assert.equal(await page.evaluate(() => scrollY), 0);
        await page.keyboard.press("Enter");
        await cue.waitFor({ state: "hidden" });
        await assertOnScreen(page.locator(".verdict h2:focus"));
        await scene.shoot(page, `verdict-${name}`);
        if (!size.options.isMobile) return;
        const isCut = () =>
          page.locator("#asked").evaluate((it) => it.scrollHeight > it.clientHeight + 2);
        assert.equal(await isCut(), true);
        await tap(page.getByText("The whole question"));
        assert.equal(await isCut(), false);
      });
    },
  );

  check(size, "both pages tell of outages, and of a turn that was not stored", async (scene) => {
    const page = await scene.open();
    scene.stall("Widow Morrow");
    await ask(page, "Is everything down?");
    await page.getByText("The web search failed").waitFor();
    assert.equal(await page.locator(".card").count(), 0);
    scene.model.release();
    await onBothPages(page, async (name) => {
      await button(page, "No verdict").waitFor();
      assert.match(await page.locator("#remarks").innerText(), /search failed.*model was down/s);
      await assertOnScreen(page.locator("#remarks"));
      await scene.shoot(page, `outage-${name}`);
    });

    await askNext(page, "Is a turn lost?");
    await alerted(page, "could not be stored");
    await assertOnScreen(page.locator("#trouble"));
    await page.reload();
    const lost = page.locator("[data-wizard=widdershins]").getByText("could not be stored");
    await lost.scrollIntoViewIfNeeded();
    await scene.shoot(page, "share-lost");
  });
}
