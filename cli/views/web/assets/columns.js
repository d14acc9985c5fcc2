// The columns of the table of functions.
import { formatCount, formatShare, formatValue, make } from "./common.js";

/** @import { Func, Trace } from "./types.js" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(func: Func) => number | null | undefined} [value] The name's column has none.
 * @property {string} [hint]
 * @property {string} [unit]
 * @property {string} [sign] Goes before the value. A change has "+", or its own.
 * @property {number} [whole] What it is shown as a share of.
 */

export const NOT_AVAILABLE =
  "n/a marks a figure that was not measured: the calls of a function that has no hook, the time " +
  "of one that was only counted or is too brief for the clock, or a counter that was not read.";
const HINTS = ["With the functions that it calls", "Without the functions that it calls"];

/**
 * @param {string} title
 * @param {number} index
 * @param {string} unit
 * @returns {Column}
 */
function changeColumn(title, index, unit) {
  /** @param {Func} func */
  const value = ({ values, old }) => {
    const [now, before] = [values[index], old?.[index]];
    return now === null || typeof before !== "number" ? null : now - before;
  };
  return { title: `${title} change`, hint: "Since the old run", value, unit, sign: "+" };
}

/**
 * @param {Trace} trace
 * @returns {Column[]}
 */
export function columnsOf(trace) {
  /** @type {(index: number) => (func: Func) => number | null} */
  const at = (index) => (func) => func.values[index];
  /** @param {Func} func */
  const error = ({ values: [, , ns] }) =>
    Math.round(ns ? trace.errorOfOneSecond * Math.sqrt(ns / 1e9) : trace.errorOfNothing);
  const [total, self] = HINTS.map((hint, i) => ({ hint, value: at(1 + i) }));
  const [isDiff, unit] = [trace.oldPath !== undefined, "ns"];
  const errorHint = "The true self time is this close, 95 times in 100";
  /** @type {(Column | false)[]} */
  const columns = [
    { title: "Function" },
    trace.hasCounts && { title: "Calls", value: at(0) },
    trace.hasCounts && isDiff && changeColumn("Calls", 0, ""),
    ...(trace.hasTimes
      ? [
          { title: "Total", ...total, unit },
          isDiff
            ? changeColumn("Total", 1, unit)
            : { title: "Total %", ...total, whole: trace.total },
          { title: "Self", ...self, unit },
          !!trace.errorOfNothing && {
            title: "Error",
            hint: errorHint,
            value: error,
            unit,
            sign: "\u00b1 ",
          },
          isDiff ? changeColumn("Self", 2, unit) : { title: "Self %", ...self, whole: trace.total },
        ]
      : []),
    trace.hasDurations && {
      title: "Average",
      hint: "Of one call",
      value: (it) => it.average,
      unit,
    },
    trace.hasDurations && {
      title: "Maximum",
      hint: "Of one call",
      value: (it) => it.longest,
      unit,
    },
    ...trace.measures.flatMap(({ totalTitle, selfTitle, unit }, i) =>
      [totalTitle, selfTitle].map((title, j) => ({
        title,
        hint: HINTS[j],
        value: at(3 + 2 * i + j),
        unit,
      })),
    ),
  ];
  return columns.filter((column) => column !== false);
}

/**
 * @param {Func} func
 * @param {Column} column
 */
export function makeCell(func, { value: get, unit = "", whole, sign = "" }) {
  const mark = func.untimed ? " ~" : "";
  if (!get) return make("td", { className: "name", title: func.name }, func.brief + mark);
  const value = get(func) ?? null;
  if (value === null) return make("td", { title: NOT_AVAILABLE }, "n/a");
  if (whole === undefined) {
    const title = unit ? `${formatCount(value)} ${unit}` : "";
    const className = sign === "+" && value ? (value > 0 ? "grew" : "shrank") : "";
    const lead = value < 0 ? "-" : value || sign !== "+" ? sign : "";
    return make("td", { title, className }, lead + formatValue(Math.abs(value), unit));
  }
  const cell = make("td", { className: "share" }, formatShare(value, whole));
  cell.style.setProperty("--share", formatShare(value, whole));
  return cell;
}
