// The flame graph of test_browser.py's trace, as a user would go through it.
import assert from "node:assert/strict";
import { frame, withPage } from "./browser.js";

await withPage("flame.svg", async (user, page) => {
  const width = async (name) => Number(await user.attribute(frame(name), "width"));
  const tip = () => user.text("#tip");
  assert.deepEqual([await width("main"), await width("load")], [1199, 299]);

  await user.hover(frame("load"));
  assert.match(
    await tip(),
    /^load\ncalls: 1\ntotal: .* 250,000 ns \(25.00%\)\nself: .* 150,000 ns/,
  );
  await user.hover(frame("all"));
  const { bottom } = await user.box("#tip");
  assert.ok(bottom > 0 && bottom <= (await user.box("svg")).bottom);
  await user.click(frame("load"));
  assert.deepEqual([await width("load"), await width("parse")], [1199, 479]);
  assert.equal(await user.sees(frame("draw")), false);
  await user.reload();
  assert.equal(await width("load"), 1199);
  await user.click("button", "Reset zoom");
  assert.equal(await width("load"), 299);
  await user.back();
  await user.expect(() => width("load"), 1199);
  await user.press("Escape");

  await user.press("/", ..."pars");
  assert.equal(await user.text("#matched"), "Matched 30.00%");
  assert.equal((await user.texts(".match")).length, 3);
  await user.search("load|parse");
  assert.equal(await user.text("#matched"), "Matched 0.00%");
  await user.click("#regex");
  assert.equal(await user.text("#matched"), "Matched 45.00%");
  await user.search("(");
  assert.equal(await user.text("#matched"), "Not a regular expression");

  await user.all(".frames", ([group]) => group.focus());
  await user.press("ArrowLeft", "Enter");
  assert.match(await tip(), /^draw\n/);
  assert.equal(await width("draw"), 1199);
  await user.press("Escape");
  await page.setViewport({ width: 620, height: 800 });
  await user.expect(() => width("load"), 149);
});
