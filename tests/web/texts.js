// Usage: texts.js FILE SELECTOR...   Prints as JSON what a picture or a page shows in each.
import { withPage } from "./browser.js";

const [file, ...selectors] = process.argv.slice(2);
await withPage(file, async (page) => {
  await page.keyboard.press("t");
  if (file.endsWith(".html")) await page.locator("#search").fill("^all$");
  await page.keyboard.press("Enter");
  if (file.endsWith(".html")) await page.locator("#search").fill("");
  const texts = selectors.map((selector) => page.locator(selector).allTextContents());
  console.log(JSON.stringify(await Promise.all(texts)));
});
