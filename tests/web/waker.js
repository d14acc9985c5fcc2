// The page of planted.c's chain: from a wait to the call that ended it.
import assert from "node:assert/strict";
import { press, withPage } from "./browser.js";

await withPage("trace.html", async (page) => {
  const tip = () => page.locator("#tip").textContent();

  await page.locator("#functions").getByText("pthread_cond_wait").click();
  await page.getByText("Slowest call").click();
  assert.match(await tip(), /bg_done[^]*signalled by thread compact \(\d+\) in background_call/);
  await press(page, "j");
  assert.match(await tip(), /^background_call\n/);
});
