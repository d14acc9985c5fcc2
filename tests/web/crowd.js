// The page of test_browser.py's large trace: what scrolls, and where the focus goes.
import assert from "node:assert/strict";
import { frame, withPage } from "./browser.js";

const CHOSEN = '[aria-selected="true"] .name';

async function searchAsShown(user) {
  const names = () => user.texts("#functions td.name");
  await user.search("operator|");
  assert.deepEqual(await names(), ["operator|"]);
  await user.search("lookup");
  const [shown] = await names();
  assert.match(shown, /<\u2026>/);
  await user.search(shown);
  assert.deepEqual(await names(), [shown]);
  await user.search("^d(1|2)$");
  assert.deepEqual(await names(), []);
  await user.click("#regex");
  assert.deepEqual((await names()).sort(), ["d1", "d2"]);
  await user.click("#regex");
  await user.search("");
}

async function keepTheRow(user) {
  await user.click("button", "Show more");
  assert.match(await user.focused(), /^[df]\d+$/);
  await user.press("End");
  const last = (await user.texts("#functions td.name")).at(-1);
  assert.deepEqual([await user.text("h2"), await user.focused()], [last, last]);
  assert.equal((await user.texts("#functions td.name")).length, 746);
  await user.all("#functions th button", (buttons) =>
    buttons.at(-1).focus({ preventScroll: true }),
  );
  await user.press("Tab");
  assert.deepEqual([await user.focused(), await user.sees(CHOSEN)], [last, true]);

  await user.search("leaf");
  await user.press("Enter");
  assert.deepEqual((await user.texts("#callers td.name")).slice(0, 2), ["f0", "f1"]);
  await user.click("#callers-by-calls");
  assert.deepEqual(
    [await user.text("#callers td"), await user.focused()],
    ["f9", "callers-by-calls"],
  );
  await user.click("#callers button", "2 more");
  assert.match(await user.focused(), /^f\d$/);
}

async function scrollToTheChosen(user) {
  assert.equal(await user.sees(frame("d39")), false);
  await user.search("d39");
  await user.press("Enter");
  assert.ok(await user.sees(frame("d39")));
  await user.hover(frame("d39"));
  assert.match(await user.text("#tip"), /^d39\n/);
  await user.all("#flame", ([pane]) => pane.scrollBy(0, 1e4));
  await user.expect(async () => (await user.text("#tip")).startsWith("d39"), false);

  await user.press("t");
  await user.click("#functions td", "d39");
  assert.ok(await user.all("#timeline", ([pane]) => pane.scrollTop > 300));
  await user.mouse.click(...(await user.lane(0.5, 1))); // The thread's name, which folds it.
  await user.expect(() => user.all("#timeline", ([pane]) => pane.scrollTop), 0);
}

/** `paused` takes 4 us, and the tracer holds it up for 2 ms. */
async function seeHatching(user) {
  await user.search("paused");
  await user.press("Enter");
  await user.click("button", "Slowest call");
  assert.match(await user.text("#tip"), /total: 4.000 us[^]*tracer \(hatched\): 2.000 ms/);
  const stripes = await user.all("canvas", ([canvas]) => {
    const y = 17 * 3 + 8 - canvas.closest("#timeline").scrollTop;
    const { data } = canvas.getContext("2d").getImageData(600, y, 120, 1);
    return data.filter((red, i) => i % 4 === 0 && red === 0xe4 && data[i + 4] < 0xe4).length;
  });
  assert.ok(Math.abs(stripes - 20) <= 1, String(stripes));
}

await withPage("trace.html", async (user) => {
  for (const step of [searchAsShown, keepTheRow, scrollToTheChosen, seeHatching]) await step(user);
});
