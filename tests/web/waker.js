// The page of planted.c's chain: from a wait to the call that ended it.
import assert from "node:assert/strict";
import { withPage } from "./browser.js";

await withPage("trace.html", async (user) => {
  await user.click("#functions td", "pthread_cond_wait");
  await user.click("button", "Slowest call");
  assert.match(
    await user.text("#tip"),
    /bg_done[^]*signalled by thread compact \(\d+\) in background_call/,
  );
  await user.press("j");
  assert.match(await user.text("#tip"), /^background_call\n[^]*\nthread: compact/);

  await user.click("button", "Waits");
  const rows = await user.texts("#waits tr");
  assert.match(
    rows.find((row) => row.includes("bg_done")),
    /condition.*bg_done.*background_call$/,
  );
  await user.click("#functions td", "pthread_cond_wait");
  await user.click("#waits button", "background_call");
  assert.equal(await user.text("h2"), "background_call");
});
