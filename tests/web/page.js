// The page of test_browser.py's trace, as a user would go through it.
import assert from "node:assert/strict";
import { frame, press, withPage } from "./browser.js";

await withPage("trace.html", async (page) => {
  const texts = (selector) => page.locator(selector).allTextContents();
  const names = () => texts("#functions td.name");
  const range = () => page.locator("#timeline").getAttribute("data-range");
  const tip = () => page.locator("#tip").textContent();

  assert.deepEqual(await names(), ["draw", "parse", "main", "load"]);
  await page.locator("#functions").getByText("Calls").click();
  assert.equal((await names())[0], "parse");
  await page.locator("#functions").getByText("Function").click();
  assert.deepEqual(await names(), ["draw", "load", "main", "parse"]);

  await press(page, "/", "p", "a", "Enter");
  assert.deepEqual(await names(), ["parse"]);
  assert.deepEqual((await texts("#functions tbody td")).slice(1, 4), ["3", "300.000 us", "30.00%"]);
  assert.deepEqual(await texts("#matched"), ["Matched 30.00%"]);
  assert.deepEqual(await texts("#callers td.name"), ["draw", "load", "parse"]);
  assert.equal(await page.locator(".frames .chosen").count(), 3);
  await page.locator("#search").fill("");

  await page.locator("#callers").getByText("load").click();
  assert.deepEqual(await texts("h2"), ["load"]);
  assert.deepEqual(await texts("#callees td"), ["parse", "1", "100.000 us", "40.00%"]);
  await frame(page, "draw").click();
  assert.deepEqual(await texts('[aria-selected="true"] .name'), ["draw"]);
  await page.locator("#functions tbody").focus();
  await press(page, "ArrowDown", "ArrowDown", "ArrowDown");
  assert.deepEqual(await texts("h2"), ["parse"]);

  await page.getByText("Slowest call").click();
  assert.match(await tip(), /^parse\nstart: 400.000 us.*\ntotal: .* 200,000 ns[^]*faults: 7/);
  assert.equal(await range(), "350000 650000");
  await press(page, "p");
  assert.match(await tip(), /^parse\nstart: 100.000 us/);
  await press(page, "Escape");
  assert.equal(await range(), "0 1000000");
  await press(page, "+", "ArrowRight");
  assert.equal(await range(), "300000 966667");
  await press(page, "Escape");

  // The rows: the axis, the thread, faults, blocked, and then each depth.
  const canvas = page.locator("canvas");
  const at = (share, row) => ({ position: { x: 1220 * share, y: 17 * row + 8 } });
  await canvas.hover(at(0.7, 6));
  assert.match(await tip(), /^\[blocked\]\nstart: 650.000 us.*\nlength: 100.000 us/);
  await canvas.hover(at(0.9, 2));
  assert.equal(await tip(), "faults\nabout 7 so far");
  await canvas.dblclick(at(0.1, 5));
  assert.deepEqual([await texts("h2"), await range()], [["load"], "0 375000"]);

  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), light);
  await page.getByText("Light or dark").click();
  assert.equal(await paper(), light);
});
