// The search box, and what its text matches.
import { make } from "./common.js";

/** @typedef {(named: { name: string, brief: string }) => boolean} Matcher */

export class Search {
  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
    this.box = make("input", {
      id: "search",
      type: "search",
      placeholder: "Search functions ( / )",
      ariaLabel: "Search",
      oninput: changed,
    });
    this.regex = make("input", { id: "regex", type: "checkbox", oninput: changed });
    const title = "Take the text as a regular expression";
    this.elements = [this.box, make("label", { title }, this.regex, "Regex")];
  }

  /**
   * Text is looked for in a name's whole and shortened forms. Case counts only if it has a capital.
   * @returns {Matcher | string} Or what to say instead: nothing, if there is no text.
   */
  matcher() {
    const text = this.box.value;
    const anyCase = text === text.toLowerCase();
    if (!text) return "";
    if (!this.regex.checked) {
      const part = text.replace(/^\u2026(?=.)|(?<=.)\u2026$/g, ""); // As a cut label has them.
      /** @param {string} name */
      const has = (name) => (anyCase ? name.toLowerCase() : name).includes(part);
      return ({ name, brief }) => has(name) || has(brief);
    }
    try {
      const pattern = new RegExp(text, anyCase ? "i" : "");
      return ({ name, brief }) => pattern.test(name) || pattern.test(brief);
    } catch {
      return "Not a regular expression";
    }
  }

  state() {
    return { search: this.box.value, regex: this.regex.checked ? "1" : "" };
  }

  /** @param {URLSearchParams} state */
  restore(state) {
    this.box.value = state.get("search") ?? "";
    this.regex.checked = state.has("regex");
    this.changed();
  }
}
