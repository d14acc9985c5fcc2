// Usage: mermaid.js FILE   Has Mermaid draw a diagram, and prints its nodes' texts as JSON.
import { readFileSync } from "node:fs";
import { withPage } from "./browser.js";

await withPage("", async (_, page) => {
  await page.addScriptTag({ path: `${import.meta.dirname}/node_modules/mermaid/dist/mermaid.js` });
  const draw = async (text) => {
    document.body.innerHTML = (await window.mermaid.render("diagram", text)).svg;
    return Array.from(document.querySelectorAll(".node"), (node) => node.textContent);
  };
  console.log(JSON.stringify(await page.evaluate(draw, readFileSync(process.argv[2], "utf8"))));
});
