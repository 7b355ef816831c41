// What does not depend on the size of the screen.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import {
  alerted,
  ask,
  cards,
  check,
  DESKTOP,
  ended,
  overflows,
  shareLink,
  tabTo,
} from "./support.ts";

const { MARKUP = "" } = process.env;

export function page(): void {
  check(
    DESKTOP,
    "every wizard is offered, and the keyboard alone gets a verdict",
    async ({ open, network }) => {
      network.blankPictures = false;
      const wizards = readdirSync("council/personas").filter((file) =>
        file.endsWith(".json"),
      ).length;
      const page = await open();
      assert.equal(await page.getByRole("checkbox").count(), wizards);
      assert.equal(await page.getByRole("checkbox", { checked: true }).count(), 5);
      const drawn = await page
        .locator(".wizard img")
        .evaluateAll((all: HTMLImageElement[]) =>
          all.filter((i) => i.naturalWidth).map((i) => i.src),
        );
      assert.equal(new Set(drawn).size, wizards);

      const messages: string[] = [];
      page.on("console", (message) => messages.push(message.text()));
      await tabTo(page, "#question");
      await page.keyboard.type("No mouse?");
      for (const control of ["[value=morrow]", "[value=grund]", "#convene"]) {
        await tabTo(page, control);
        await page.keyboard.press("Space");
      }
      await ended(page);
      assert.deepEqual(await page.locator(".card h2").allInnerTexts(), [
        "Widdershins",
        "The Lorekeeper",
        "Ozzimandias",
        "Mother Tally",
        "Old Grund",
        "The verdict",
      ]);
      assert.equal(await page.locator(":focus").innerText(), "No mouse?");
      assert.match(await page.locator("#progress").innerText(), /^The verdict\. It depends/);
      assert.equal(await page.locator("#trouble").innerText(), "");
      assert.deepEqual(messages, []);
    },
  );

  check(
    DESKTOP,
    "markup and javascript: URLs in a question, a reply or a source stay text",
    async ({ open }) => {
      // With the content security policy off, only the escaping stands in the way.
      const page = await open(undefined, { bypassCSP: true });
      await ask(page, MARKUP);
      await ended(page);
      const shared = await page.context().newPage();
      await shared.goto(await shareLink(page));
      for (const view of [page, shared]) {
        const text = (await view.locator(".session").textContent()) ?? "";
        // The question, three parts of the take, two of its source and three of the verdict.
        assert.equal(text.split(MARKUP.split(" [")[0] ?? "").length - 1, 9);
        const injected =
          'body script, img[src="x"], [onerror], [onmouseover], [href^="javascript" i]';
        assert.equal(await view.locator(injected).count(), 0);
      }
      assert.equal(await shared.title(), `${MARKUP} · Wizards of Odd`);
      assert.equal(await cards(shared), await cards(page));
    },
  );

  check(DESKTOP, "nothing overflows a small phone", async ({ open }) => {
    const page = await open(undefined, { viewport: { width: 320, height: 568 } });
    assert.equal(await overflows(page), false);
    await ask(page, "W".repeat(600));
    await ended(page);
    assert.equal(await overflows(page), false);
  });

  check(
    DESKTOP,
    "a notice is shown, an unreadable frame skipped, and a lack of done reported",
    async ({ open }) => {
      const page = await open();
      assert.equal(await page.locator("#notice").isVisible(), false);
      await page.route("**/api/notice", (route) =>
        route.fulfill({ json: { notice: "<b>Canned" } }),
      );
      await page.reload();
      await page.getByText("<b>Canned").waitFor();

      const card = { wizardId: "morrow", html: '<article class="card">Kept</article>' };
      const body = `event: wizard\ndata: {broken\n\nevent: wizard\ndata: ${JSON.stringify(card)}\n\n`;
      await page.route("**/api/council", (route) =>
        route.fulfill({ contentType: "text/event-stream", body }),
      );
      await ask(page, "Are you still there?");
      await alerted(page, "The connection broke");
      assert.equal(await cards(page), card.html);
    },
  );
}
