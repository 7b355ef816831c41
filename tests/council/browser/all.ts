// The pages in Chromium, against the real Worker. tests/council/browser.rs starts this, and scripts
// the model's answer to some questions. Set SCREENSHOTS to a folder to keep pictures.

import { describe } from "node:test";
import { carryingOn } from "./carrying-on.ts";
import { page } from "./page.ts";
import { reading } from "./reading.ts";
import { DESKTOP, PHONE } from "./support.ts";
import { visit } from "./visit.ts";

// They spend most of their time waiting, so they overlap well.
describe("the pages", { concurrency: 8 }, () => {
  const size = process.env.SIZE === DESKTOP.name ? DESKTOP : PHONE;
  for (const tests of [carryingOn, reading, visit]) tests(size);
  if (size === PHONE) page();
});
