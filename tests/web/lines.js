// Usage: lines.js FUNCTION   Prints as JSON the lines of its source that have a time, and the time.
import { withPage } from "./browser.js";

await withPage("trace.html", async (page) => {
  await page.locator("#functions").getByText(process.argv[2], { exact: true }).click();
  const timed = await page
    .locator("pre span[data-time]")
    .evaluateAll((lines) => lines.map(({ dataset }) => [dataset.line, dataset.time]));
  console.log(JSON.stringify(timed));
});
