// The table of functions. Tab stops at one row: the chosen one, or else the first.
import { columnsOf, makeCell } from "./columns.js";
import { formatCount, make, onKey } from "./common.js";

/** @import { Column } from "./columns.js" */
/** @import { Matcher } from "./search.js" */
/** @import { Func, Trace } from "./types.js" */

const ROWS_AT_ONCE = 200;

export class FunctionTable {
  /**
   * @param {HTMLElement} section
   * @param {Trace} trace
   * @param {(id: number) => void} choose
   */
  constructor(section, trace, choose) {
    this.trace = trace;
    this.choose = choose;
    this.columns = columnsOf(trace);
    this.usualColumn =
      ["Self change", "Self", "Calls change"]
        .map((title) => this.columns.find((column) => column.title === title))
        .find(Boolean) ?? this.columns[this.columns.length - 1];
    this.sortColumn = this.usualColumn;
    this.descending = true;
    /** @type {Matcher} */
    this.matches = () => true;
    this.chosen = -1;
    /** @type {Func[]} */
    this.listed = [];

    this.headings = this.columns.map((column) =>
      make(
        "th",
        { scope: "col", className: column.value ? "" : "name", title: column.hint ?? "" },
        make("button", { onclick: () => this.sortBy(column) }, column.title),
      ),
    );
    this.body = make("tbody", { onkeydown: (event) => this.press(event) });
    this.rest = make("p", {});
    const head = make("thead", {}, make("tr", {}, ...this.headings));
    section.append(make("table", { role: "grid" }, head, this.body), this.rest);
  }

  state() {
    const isUsual = this.sortColumn === this.usualColumn;
    return { sort: isUsual ? "" : this.sortColumn.title, rising: this.descending ? "" : "1" };
  }

  /** @param {URLSearchParams} state It shows at the next filter(). */
  restore(state) {
    this.sortColumn = this.columns.find((it) => it.title === state.get("sort")) ?? this.usualColumn;
    this.descending = !state.has("rising");
  }

  /** @param {Column} column */
  sortBy(column) {
    this.descending = column === this.sortColumn ? !this.descending : !!column.value;
    this.sortColumn = column;
    this.list();
  }

  /** @param {Matcher} matches */
  filter(matches) {
    this.matches = matches;
    this.list();
  }

  list() {
    const { value } = this.sortColumn;
    /** @param {Func} func */
    const key = (func) => (value ? (value(func) ?? -Infinity) : func.name);
    /** @type {(a: Func, b: Func) => number} */
    const compare = (a, b) => Number(key(a) > key(b)) - Number(key(a) < key(b));
    this.listed = this.trace.functions
      .filter(this.matches)
      .sort(this.descending ? (a, b) => compare(b, a) : compare);
    const order = this.descending ? "descending" : "ascending";
    this.headings.forEach((heading, i) => {
      heading.ariaSort = this.columns[i] === this.sortColumn ? order : null;
    });
    const hadFocus = this.body.contains(document.activeElement);
    this.body.replaceChildren();
    this.extend(ROWS_AT_ONCE);
    this.markRow();
    if (hadFocus) this.focus();
  }

  /** @param {number} count How many rows there should be at least. */
  extend(count) {
    const rows = this.listed.slice(this.body.rows.length, count).map((func) => {
      const cells = this.columns.map((column) => makeCell(func, column));
      const onclick = () => this.choose(func.id);
      return make("tr", { ariaSelected: "false", tabIndex: -1, onclick }, ...cells);
    });
    for (const row of rows) this.body.append(row);
    const shown = this.body.rows.length;
    const left = this.listed.length - shown;
    const onclick = () => {
      this.extend(3 * shown);
      this.body.rows[shown].focus();
    };
    const more = make("button", { onclick }, "Show more");
    if (left) this.rest.replaceChildren(more, ` of the other ${formatCount(left)}`);
    else this.rest.textContent = shown ? "" : "No function matches.";
  }

  /** @returns {HTMLElement | null} */
  stop() {
    return this.body.querySelector('[tabindex="0"]');
  }

  focus() {
    (this.stop() ?? this.headings[0].querySelector("button"))?.focus();
  }

  /** @returns {HTMLElement | undefined} The chosen function's, if it is there. */
  markRow() {
    const row = this.body.rows[this.listed.findIndex((func) => func.id === this.chosen)];
    const last = this.stop();
    if (last) Object.assign(last, { tabIndex: -1, ariaSelected: "false" });
    Object.assign(row ?? this.body.rows[0] ?? {}, { tabIndex: 0, ariaSelected: String(!!row) });
    return row;
  }

  /** @param {number} id */
  mark(id) {
    this.chosen = id;
    this.extend(this.listed.findIndex((func) => func.id === id) + 1);
    const row = this.markRow();
    if (this.body.contains(document.activeElement)) row?.focus({ preventScroll: true });
    row?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const index = [...this.body.rows].findIndex((row) => row === event.target);
    /** @param {number} step */
    const move = (step) => () =>
      this.choose(this.listed[Math.max(0, Math.min(index + step, this.listed.length - 1))].id);
    onKey(event, {
      Enter: move(0),
      ArrowDown: move(1),
      ArrowUp: move(-1),
      PageDown: move(10),
      PageUp: move(-10),
      Home: move(-Infinity),
      End: move(Infinity),
    });
  }
}
