// Opens files in headless Chromium. A console message, a dialog or a request fails the check.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export async function withPage(file, check, options = {}) {
  const executablePath = execSync("command -v chromium", { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1220, height: 800 }, ...options });
    const url = file ? pathToFileURL(file).href : "about:blank";
    const faults = [];
    page.on("console", (message) => faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url() !== url && faults.push(request.url()));
    await page.goto(url);
    await check(page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

export const frame = (page, name) => page.locator(`.frames g[aria-label^="${name}\\a "] rect`);

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}
