// A --consent command: approves the request in MCP_AUTHORIZE_URL as the owner does, in Chromium.

import { launchBrowser, READ_TOKEN } from "./support.ts";

const browser = await launchBrowser();
try {
  const page = await browser.newPage();
  const response = await page.goto(process.env.MCP_AUTHORIZE_URL ?? "");
  if (response?.ok()) {
    await page.getByLabel("Read token").fill(READ_TOKEN);
    await page.getByRole("button", { name: "Allow" }).click();
    await page.waitForLoadState();
  }
} finally {
  await browser.close();
}
