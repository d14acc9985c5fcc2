// The page of peaks.c: bytes have units, and the timeline begins with the heap.
import assert from "node:assert/strict";
import { withPage } from "./browser.js";

await withPage("trace.html", async (user) => {
  const rows = await user.texts("#functions tr");
  assert.match(
    rows.find((row) => row.includes("buffer")),
    /3\.0 MB/,
  );

  await user.press("t");
  const tips = new Set();
  for (let step = 1; step < 40; step++) {
    await user.mouse.move(...(await user.lane(step / 40, 3)));
    tips.add(await user.text("#tip"));
  }
  for (const size of ["1.0 MB", "4.0 MB", "107.0 kB"])
    assert.ok(tips.has(`heap\n${size} live`), [...tips].join());
});
