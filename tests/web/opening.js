// Usage: opening.js FILE   Prints the milliseconds from asking for a page to its first painting.
import { withPage } from "./browser.js";

await withPage(process.argv[2], async (_, page) => {
  const painted = () =>
    new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
  console.log(Math.round(await page.evaluate(painted)));
});
