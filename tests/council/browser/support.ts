// What the tests in Chromium share.

import { randomInt } from "node:crypto";
import { after } from "node:test";
import type { BrowserContextOptions, Page } from "playwright-core";
import { launch } from "./launch.ts";

export const { COUNCIL_URL = "" } = process.env;
const browser = await launch();
after(() => browser.close());

/** A new visitor, with daily caps of their own. */
export async function open(url = COUNCIL_URL, options: BrowserContextOptions = {}): Promise<Page> {
  const network = [0, 0].map(() => randomInt(0x10000).toString(16)).join(":");
  const extraHTTPHeaders = { "cf-connecting-ip": `2001:db8:${network}::1` };
  const context = await browser.newContext({
    extraHTTPHeaders,
    reducedMotion: "reduce",
    ...options,
  });
  const page = await context.newPage();
  page.setDefaultTimeout(100_000);
  await page.goto(url);
  return page;
}

export async function ask(page: Page, question: string): Promise<void> {
  await page.getByLabel("What troubles you?").fill(question);
  await page.getByRole("button", { name: "Convene the council" }).click();
}

export async function ended(page: Page): Promise<void> {
  await page.locator(".verdict").waitFor();
  await page.getByRole("button", { name: "Ask another question" }).waitFor();
}

export const shareLink = (page: Page) =>
  page.locator("#link").evaluate((link: HTMLAnchorElement) => link.href);
export const cards = (page: Page) => page.locator(".cards").innerHTML();
export const alerted = (page: Page, text: string) =>
  page.getByRole("alert").filter({ hasText: text }).waitFor();
export const overflows = (page: Page) =>
  page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
