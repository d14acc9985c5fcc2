// The page of peaks.c: bytes have units, and the timeline begins with the heap.
import assert from "node:assert/strict";
import { withPage } from "./browser.js";

await withPage("trace.html", async (page) => {
  const row = page.locator("#functions tr", { hasText: "buffer" });
  assert.match(await row.textContent(), /3\.0 MB/);

  await page.keyboard.press("t");
  const box = await page.locator("canvas").last().boundingBox();
  const tips = new Set();
  for (let step = 1; step < 40; step++) {
    await page.mouse.move(box.x + (box.width * step) / 40, box.y + 65);
    tips.add(await page.locator("#tip").textContent());
  }
  for (const size of ["1.0 MB", "4.0 MB", "107.0 kB"])
    assert.ok(tips.has(`heap\n${size} live`), [...tips].join());
});
