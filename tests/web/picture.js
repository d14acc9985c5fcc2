// The flame graph of test_browser.py's trace, as a user would go through it.
import assert from "node:assert/strict";
import { frame, press, withPage } from "./browser.js";

await withPage("flame.svg", async (page) => {
  const width = async (name) => Number(await frame(page, name).last().getAttribute("width"));
  const tip = () => page.locator(".tip").textContent();
  assert.deepEqual([await width("main"), await width("load")], [1199, 299]);

  await frame(page, "load").hover();
  assert.match(
    await tip(),
    /^load\ncalls: 1\ntotal: .* 250,000 ns \(25.00%\)\nself: .* 150,000 ns/,
  );
  await frame(page, "load").click();
  assert.deepEqual([await width("load"), await width("parse")], [1199, 479]);
  assert.equal(await frame(page, "draw").isVisible(), false);
  await page.getByText("Reset zoom").click();
  assert.equal(await width("load"), 299);

  await press(page, "/");
  await page.keyboard.type("pars");
  assert.equal(await page.locator("#matched").textContent(), "Matched 30.00%");
  assert.equal(await page.locator(".match").count(), 3);
  await page.locator("input").fill("^(load|parse)$");
  assert.equal(await page.locator("#matched").textContent(), "Matched 45.00%");
  await page.locator("input").fill("(");
  assert.equal(await page.locator("#matched").textContent(), "Matched 0.00%");

  await page.locator(".frames").focus();
  await press(page, "ArrowLeft", "Enter");
  assert.match(await tip(), /^draw\n/);
  assert.equal(await width("draw"), 1199);
  await press(page, "Escape");
  await page.setViewportSize({ width: 620, height: 800 });
  await page.waitForFunction(() => document.querySelector(".frames rect").getBBox().width < 600);
  assert.equal(await width("load"), 149);
});
