// The table of functions.
import { formatCount, formatShare, formatValue, make, onKey } from "./common.js";

/** @import { Func, Trace } from "./types.js" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {number} index Of its value; or -1 for the name.
 * @property {string} [unit]
 * @property {(ns: number) => number} [error] Makes it show the error of the value.
 * @property {number} [whole] What it is shown as a share of.
 */

const ROWS_AT_ONCE = 200;

/**
 * @param {Trace} trace
 * @returns {Column[]}
 */
function columnsOf(trace) {
  /** @param {number} ns */
  const error = (ns) => (ns ? trace.errorOfOneSecond * Math.sqrt(ns / 1e9) : trace.errorOfNothing);
  const times = [
    { title: "Total", index: 1, unit: "ns" },
    { title: "Total %", index: 1, whole: trace.total },
    { title: "Self", index: 2, unit: "ns" },
    ...(trace.errorOfNothing ? [{ title: "Error", index: 2, error }] : []),
    { title: "Self %", index: 2, whole: trace.total },
  ];
  return [
    { title: "Function", index: -1 },
    { title: "Calls", index: 0 },
    ...(trace.hasTimes ? times : []),
    ...trace.measures.flatMap(({ totalTitle, selfTitle, unit, isState }, i) => [
      ...(isState ? [] : [{ title: totalTitle, index: 3 + 2 * i, unit }]),
      { title: selfTitle, index: 4 + 2 * i, unit },
    ]),
  ];
}

/**
 * @param {Func} func
 * @param {Column} column
 */
function makeCell(func, { index, unit = "", whole, error }) {
  const mark = func.untimed ? " ~" : "";
  if (index < 0) return make("td", { className: "name", title: func.name }, func.brief + mark);
  const value = func.values[index];
  if (error) return make("td", {}, `\u00b1 ${formatValue(Math.round(error(value ?? 0)), "ns")}`);
  if (value === null || whole === undefined) {
    const title = unit && value !== null ? `${formatCount(value)} ${unit}` : "";
    return make("td", { title }, formatValue(value, unit));
  }
  const cell = make("td", { className: "share" }, formatShare(value, whole));
  cell.style.setProperty("--share", formatShare(value, whole));
  return cell;
}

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
    this.sortColumn = this.columns[trace.hasTimes ? 4 : this.columns.length - 1];
    this.descending = true;
    /** @type {(name: string) => boolean} */
    this.matches = () => true;
    this.chosen = -1;
    /** @type {Func[]} */
    this.listed = [];

    this.headings = this.columns.map((column) =>
      make(
        "th",
        { scope: "col", className: column.index < 0 ? "name" : "" },
        make("button", { onclick: () => this.sortBy(column) }, column.title),
      ),
    );
    this.body = make("tbody", { tabIndex: 0, onkeydown: (event) => this.press(event) });
    this.rest = make("p", {});
    const head = make("thead", {}, make("tr", {}, ...this.headings));
    section.append(make("table", { role: "grid" }, head, this.body), this.rest);
    this.list();
  }

  /** @param {Column} column */
  sortBy(column) {
    this.descending = column === this.sortColumn ? !this.descending : column.index >= 0;
    this.sortColumn = column;
    this.list();
  }

  /** @param {(name: string) => boolean} matches */
  filter(matches) {
    this.matches = matches;
    this.list();
  }

  list() {
    const { index } = this.sortColumn;
    /** @type {(a: Func, b: Func) => number} */
    const compare =
      index < 0
        ? (a, b) => Number(a.name > b.name) - Number(a.name < b.name)
        : (a, b) => (a.values[index] ?? -1) - (b.values[index] ?? -1);
    this.listed = this.trace.functions
      .filter((func) => this.matches(func.name))
      .sort(this.descending ? (a, b) => compare(b, a) : compare);
    const order = this.descending ? "descending" : "ascending";
    this.headings.forEach((heading, i) => {
      heading.ariaSort = this.columns[i] === this.sortColumn ? order : null;
    });
    this.body.replaceChildren();
    this.extend(ROWS_AT_ONCE);
  }

  /** @param {number} count How many rows there should be at least. */
  extend(count) {
    for (const func of this.listed.slice(this.body.rows.length, count)) {
      const cells = this.columns.map((column) => makeCell(func, column));
      const ariaSelected = String(func.id === this.chosen);
      this.body.append(make("tr", { ariaSelected, onclick: () => this.choose(func.id) }, ...cells));
    }
    const shown = this.body.rows.length;
    const left = this.listed.length - shown;
    const more = make("button", { onclick: () => this.extend(3 * shown) }, "Show more");
    if (left) this.rest.replaceChildren(more, ` of the other ${formatCount(left)}`);
    else this.rest.textContent = shown ? "" : "No function matches.";
  }

  /** @param {number} id */
  mark(id) {
    this.chosen = id;
    const index = this.listed.findIndex((func) => func.id === id);
    this.body.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
    if (index < 0 || index > this.body.rows.length + 10 * ROWS_AT_ONCE) return;
    this.extend(index + 1);
    this.body.rows[index].ariaSelected = "true";
    this.body.rows[index].scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const index = this.listed.findIndex((func) => func.id === this.chosen);
    /** @param {number} step */
    const move = (step) => () => {
      const func = this.listed[Math.max(0, Math.min(index + step, this.listed.length - 1))];
      if (func) this.choose(func.id);
    };
    onKey(event, {
      ArrowDown: move(1),
      ArrowUp: move(-1),
      PageDown: move(10),
      PageUp: move(-10),
      Home: move(-Infinity),
    });
  }
}
