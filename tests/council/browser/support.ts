// What the tests in Chromium share.

import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { after, type TestContext, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { launch } from "./launch.ts";
import { type Relay, relay } from "./relay.ts";

const { COUNCIL_URL = "", MODEL_URL = "", SCREENSHOTS } = process.env;
/** Only a test that fails waits this long. */
const PATIENCE_MS = 60_000;
const browser = await launch();
after(() => browser.close());

export interface Size {
  name: string;
  options: BrowserContextOptions;
}

export const DESKTOP: Size = {
  name: "desktop",
  options: { viewport: { width: 1280, height: 800 } },
};
export const PHONE: Size = {
  name: "phone",
  options: { viewport: { width: 390, height: 720 }, hasTouch: true, isMobile: true },
};

type Options = BrowserContextOptions & { settings?: Record<string, string> };

/** One test's way to the Worker, and the Worker's way to the model. */
export interface Scene {
  network: Relay;
  model: Relay;
  /** A new visitor, with daily caps of their own. */
  open(url?: string, options?: Options): Promise<Page>;
  /** Keeps this wizard thinking until `model.release()`. */
  stall(wizard: string): void;
  /** The first word of each speaker's name, for every call to the model so far. */
  calls(): string;
  shoot(page: Page, name: string): Promise<void>;
}

export function check(size: Size, name: string, body: (scene: Scene) => Promise<void>): void {
  test(`${size.name}: ${name}`, async (t) => body(await sceneOf(t, size)));
}

async function sceneOf(t: TestContext, size: Size): Promise<Scene> {
  const [network, model] = [await relay(COUNCIL_URL), await relay(MODEL_URL)];
  // Drawing the portraits is a third of what a page costs.
  network.blankPictures = !SCREENSHOTS;
  const errors: Error[] = [];
  const open = async (url = network.url, { settings, ...options }: Options = {}) => {
    const subnet = [0, 0].map(() => randomInt(0x10000).toString(16)).join(":");
    const extraHTTPHeaders = {
      "cf-connecting-ip": `2001:db8:${subnet}::1`,
      "x-settings": JSON.stringify({ ANTHROPIC_BASE_URL: model.url, ...settings }),
    };
    const all = { extraHTTPHeaders, reducedMotion: "reduce" as const, ...size.options, ...options };
    const context = await browser.newContext(all);
    t.after(() => context.close());
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (it) => errors.push(it.error()));
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
  t.after(() => {
    network.close();
    model.close();
    assert.deepEqual(errors, []);
  });
  return {
    network,
    model,
    open,
    stall: (wizard) => model.hold("request", new RegExp(`"You are ${wizard},`)),
    calls: () => model.posts.map((body) => /"You are (?:the )?(\w+)/i.exec(body)?.[1]).join(" "),
    async shoot(page, name) {
      if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${size.name}-${name}.png` });
    },
  };
}

export const field = (page: Page) => page.getByLabel("What troubles you?");
export const button = (page: Page, name: string) => page.getByRole("button", { name });
export const cards = (page: Page) => page.locator(".cards").innerHTML();
export const shareLink = (page: Page) =>
  page.locator("#link").evaluate((link: HTMLAnchorElement) => link.href);
export const alerted = (page: Page, text: string) =>
  page.getByRole("alert").filter({ hasText: text }).waitFor();
export const overflows = (page: Page) =>
  page.evaluate(() => document.documentElement.scrollWidth > document.documentElement.clientWidth);

export async function ask(page: Page, question: string): Promise<void> {
  await field(page).fill(question);
  await tap(button(page, "Convene the council"));
}

/** Waits for the guard against second taps here, since Playwright would scroll while it retried. */
export async function tap(control: Locator): Promise<void> {
  await control.waitFor();
  await control.page().locator(".guarded").waitFor({ state: "detached" });
  await control.click();
}

export async function ended(page: Page): Promise<void> {
  await page.locator(".verdict").waitFor();
  await button(page, "Ask another question").waitFor();
}

export async function eventually(what: string, holds: () => boolean | Promise<boolean>) {
  for (const end = Date.now() + PATIENCE_MS; !(await holds()); await setTimeout(200)) {
    assert.ok(Date.now() < end, `waited in vain until ${what}`);
  }
}

export async function assertOnScreen(locator: Locator): Promise<void> {
  const isOnScreen = await locator.evaluate((element) => {
    const { top, bottom, height } = element.getBoundingClientRect();
    return height > 0 && top >= 0 && bottom <= innerHeight;
  });
  assert.ok(isOnScreen, `${locator} is not on screen`);
}

export async function tabTo(page: Page, selector: string): Promise<void> {
  for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
    assert.ok(presses < 50, `Tab does not reach ${selector}`);
    await page.keyboard.press("Tab");
  }
}
