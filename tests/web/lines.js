// Usage: lines.js FUNCTION   Prints as JSON the lines of its source that have a time, and the time.
import { withPage } from "./browser.js";

await withPage("trace.html", async (user) => {
  await user.click("#functions td", process.argv[2]);
  const read = (lines) => lines.map(({ dataset }) => [dataset.line, dataset.time]);
  console.log(JSON.stringify(await user.all("pre span[data-time]", read)));
});
