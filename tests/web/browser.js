// Opens files in headless Chromium, or in the browser that FTRACE_BROWSER names. A console message,
// a dialog or a request fails the check.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import puppeteer from "puppeteer-core";

const PATIENCE_MS = 20000;

/** What a user can do to a page, and see in it. A target is a selector, and may have a text too. */
class User {
  constructor(page) {
    this.page = page;
    this.mouse = page.mouse;
  }

  all(selector, get, ...args) {
    return this.page.$$eval(selector, get, ...args);
  }

  texts(selector) {
    return this.all(selector, (found) => found.map((it) => it.textContent));
  }

  async text(selector) {
    return (await this.texts(selector))[0];
  }

  attribute(selector, name) {
    return this.all(selector, (found, name) => found.at(-1).getAttribute(name), name);
  }

  style(selector, name) {
    return this.all(selector, ([it], name) => getComputedStyle(it)[name], name);
  }

  box(selector) {
    return this.all(selector, ([it]) => it.getBoundingClientRect().toJSON());
  }

  /** Whether its middle is in the window, with nothing over it. */
  sees(selector) {
    return this.all(selector, ([it]) => {
      const { x, y, width, height } = it.getBoundingClientRect();
      return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    });
  }

  focused() {
    return this.page.evaluate(() => {
      const { id, tagName, firstChild } = document.activeElement;
      return id || (tagName === "BODY" ? "nothing" : firstChild.textContent);
    });
  }

  middle(selector, text) {
    const find = (found, text) => {
      const it = found.find((it) => !text || it.textContent === text);
      it.scrollIntoView({ block: "nearest" });
      const { x, y, width, height } = it.getBoundingClientRect();
      return [Math.round(x + width / 2), Math.round(y + height / 2)];
    };
    return this.all(selector, find, text);
  }

  async click(...target) {
    await this.mouse.click(...(await this.middle(...target)));
  }

  async hover(...target) {
    await this.mouse.move(...(await this.middle(...target)));
  }

  async drag(from, to) {
    await this.mouse.move(...from);
    await this.mouse.down();
    await this.mouse.move(...to, { steps: 4 });
    await this.mouse.up();
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async search(text) {
    await this.all("#search", ([box]) => (box.focus(), box.select()));
    await this.press("Backspace");
    await this.page.keyboard.type(text);
  }

  /** A point of the timeline: a share of its width, in a row. The axis is row 0. */
  async lane(share, row) {
    const { x, y, width } = await this.box("canvas");
    return [Math.round(x + width * share), Math.round(y + 17 * row + 8)];
  }

  range() {
    return this.attribute("#timeline", "data-range");
  }

  back() {
    return this.page.evaluate(() => history.back());
  }

  async reload() {
    const url = await this.page.evaluate(() => location.href);
    await this.page.goto("about:blank");
    await this.page.goto(url);
  }

  /** For what follows from an event a little later. */
  async expect(read, expected) {
    const deadline = Date.now() + PATIENCE_MS;
    while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline) await sleep(20);
    assert.deepEqual(await read(), expected);
  }
}

export async function withPage(file, check) {
  const name = process.env.FTRACE_BROWSER ?? "chromium";
  const isFirefox = name.startsWith("firefox");
  const browser = await puppeteer.launch({
    browser: isFirefox ? "firefox" : "chrome",
    executablePath: execFileSync("sh", ["-c", 'command -v "$0"', name], {
      encoding: "utf8",
    }).trim(),
    // Chromium has no sandbox for root.
    args: isFirefox ? [] : ["--disable-quic", ...(process.getuid() ? [] : ["--no-sandbox"])],
    defaultViewport: { width: 1220, height: 800 },
    timeout: 5 * PATIENCE_MS,
  });
  try {
    const page = await browser.newPage();
    const url = file ? pathToFileURL(file).href : "about:blank";
    const faults = [];
    page.on("console", (message) => faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on("request", (it) => it.url().startsWith(url) || faults.push(it.url()));
    await page.goto(url);
    await check(new User(page), page);
    assert.deepEqual(
      faults.filter((it) => it !== "about:blank"),
      [],
    );
  } finally {
    await browser.close();
  }
}

export const frame = (name) => `.frames g[aria-label^="${name}\\a "] rect`;
