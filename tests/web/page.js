// The page of test_browser.py's trace, as a user would go through it.
import assert from "node:assert/strict";
import { frame, withPage } from "./browser.js";

async function useTable(user) {
  const names = () => user.texts("#functions td.name");
  assert.equal(await user.text("#kind"), "Every call, timed");
  assert.deepEqual(await names(), ["draw", "parse", "main", "load"]);
  await user.click("#functions button", "Calls");
  assert.equal((await names())[0], "parse");
  await user.click("#functions button", "Function");
  assert.deepEqual(await names(), ["draw", "load", "main", "parse"]);

  await user.press("/", "p", "a", "Enter");
  const [titles, cells] = [await user.texts("#functions th"), await user.texts("#functions td")];
  const cell = (title) => cells[titles.indexOf(title)];
  assert.deepEqual(["Function", "Calls", "Total", "Total %", "Average", "Maximum"].map(cell), [
    "parse",
    "3",
    "300.000 us",
    "30.00%",
    "116.666 us",
    "200.000 us",
  ]);
  assert.equal(await user.text("#matched"), "Matched 30.00%");
  assert.deepEqual(await user.texts("#callers td.name"), ["draw", "load", "parse"]);
  assert.match(await user.text("#details"), /Under recursion .* over 100%/);
  assert.equal((await user.texts(".frames .chosen")).length, 3);
  await user.search("");

  await user.click("#callers button", "load");
  assert.deepEqual([await user.text("h2"), await user.focused()], ["load", "details"]);
  assert.deepEqual(await user.texts("#callees td"), ["parse", "1", "100.000 us", "40.00%"]);
  assert.doesNotMatch(await user.text("#details"), /recursion/);
  await user.click(frame("draw"));
  assert.deepEqual(await user.texts('[aria-selected="true"] .name'), ["draw"]);
  await user.click("#functions td", "main");
  const main = await user.texts('[aria-selected="true"] td');
  const states = ["Blocked total", "Blocked self"].map((title) => main[titles.indexOf(title)]);
  assert.deepEqual(states, ["100.000 us", "0.000 us"]);
  await user.press("ArrowDown");
  assert.equal(await user.text("h2"), "parse");
}

async function useTimeline(user) {
  const tip = () => user.text("#tip");
  await user.click("button", "Slowest call");
  assert.match(await tip(), /^parse\nstart: 400.000 us.*\ntotal: .* 200,000 ns[^]*faults: 7/);
  assert.match(await tip(), /\nrunning: .*\nblocked: .*\npre-empted: .*\nthread: .*\(101\)$/);
  assert.deepEqual(
    [await user.range(), await user.text("#span")],
    ["350000 650000", "300.000 us in view"],
  );
  await user.press("p");
  assert.match(await tip(), /^parse\nstart: 100.000 us/);
  await user.press("Escape");
  assert.equal(await user.range(), "0 1000000");
  await user.press("+", "ArrowRight");
  assert.equal(await user.range(), "300000 966667");
  await user.press("Escape");

  await user.drag(await user.lane(0.35, 8), await user.lane(0.85, 8));
  assert.equal(await user.range(), "350000 850000");
  await user.drag(await user.lane(0.15, 8), await user.lane(0.65, 8));
  await user.press("n"); // Not the call after the last one that was gone to.
  assert.match(await tip(), /^parse\nstart: 450.000 us/);
  await user.press("Escape");

  // The rows: the axis, the thread, faults, blocked, and then each depth.
  await user.mouse.move(...(await user.lane(0.7, 6)));
  assert.match(await tip(), /^\[blocked\]\nstart: 650.000 us.*\nlength: 100.000 us/);
  await user.mouse.move(...(await user.lane(0.9, 2)));
  assert.match(await tip(), /^faults\nabout 7 so far/);
  await user.mouse.click(...(await user.lane(0.1, 5)), { count: 2 });
  assert.deepEqual([await user.text("h2"), await user.range()], ["load", "0 375000"]);
}

async function useAddress(user) {
  const view = async () => [
    await user.text("h2"),
    await user.range(),
    await user.all("#search", ([box]) => box.value),
    await user.sees("canvas"),
    await user.text("th[aria-sort]"),
  ];
  await user.search("loa");
  await user.expect(() => user.page.evaluate(() => location.hash.includes("search=loa&")), true);
  await user.reload();
  assert.deepEqual(await view(), ["load", "0 375000", "loa", true, "Function"]);
  assert.match(await user.page.evaluate(() => location.hash), /call=1-1-0/);

  await user.press("t", "+");
  await user.search("draw");
  await user.press("Enter");
  assert.deepEqual((await view()).slice(0, 3), ["draw", "62500 312500", "draw"]);
  await user.back();
  await user.expect(view, ["load", "62500 312500", "draw", true, "Function"]);
  await user.back();
  await user.expect(view, ["load", "62500 312500", "loa", true, "Function"]);
  await user.back();
  await user.expect(view, ["load", "0 375000", "loa", true, "Function"]);
  assert.notEqual(await user.focused(), "nothing");
}

async function arrange(user) {
  await user.drag(await user.middle("#upper"), [600, 200]);
  await user.drag(await user.middle("#left"), [400, 500]);
  const { top, right } = await user.box("#functions");
  assert.ok(Math.abs(top - 205) < 3 && Math.abs(right - 400) < 3, `${top} ${right}`);
  await user.all("#functions", ([pane]) => pane.scrollTo(1e4, 0));
  assert.ok(await user.sees("#functions td.name"));

  const colors = async () => [
    await user.style("body", "backgroundColor"),
    await user.style(".chosen rect", "stroke"),
  ];
  const light = await colors();
  await user.click("button", "Light or dark");
  assert.deepEqual(await colors(), ["rgb(22, 24, 29)", "rgb(0, 200, 255)"]);
  await user.click("button", "Light or dark");
  assert.deepEqual(await colors(), light);
}

await withPage("trace.html", async (user) => {
  for (const step of [useTable, useTimeline, useAddress, arrange]) await step(user);
});
