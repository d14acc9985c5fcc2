// Usage: texts.js FILE SELECTOR...   Prints as JSON what a picture or a page shows in each.
// In a page, the function "all" is chosen if there is one.
import { withPage } from "./browser.js";

const [file, ...selectors] = process.argv.slice(2);
await withPage(file, async (user) => {
  await user.press("t");
  if ((await user.texts("#functions td")).includes("all")) await user.click("#functions td", "all");
  console.log(JSON.stringify(await Promise.all(selectors.map((it) => user.texts(it)))));
});
