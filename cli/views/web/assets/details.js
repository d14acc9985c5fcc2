// The chosen function: its callers, its callees and its source.
import { formatCount, formatShare, formatTime, make } from "./common.js";

/** @import { Arc, Func, Trace } from "./types.js" */

const ARCS_AT_ONCE = 8;

/**
 * @param {Func} func
 * @param {Trace} trace
 */
function makeSource(func, { callingLines, lacks }) {
  if (!func.source)
    return [
      make("p", {}, `No source: ${lacks[func.lack ?? -1] ?? "the page was made without any"}.`),
    ];
  const calling = new Map(
    callingLines.filter((it) => it[0] === func.file).map((it) => [it[1], it]),
  );
  const listing = make("pre", { className: calling.size ? "timed" : "" });
  const first = func.line ?? 1;
  func.source.forEach((text, i) => {
    const line = make("span", {}, `${text}\n`);
    line.dataset.line = String(first + i);
    const [, , calls, total] = calling.get(first + i) ?? [];
    if (calls !== undefined && total !== undefined) {
      line.dataset.time = formatTime(total);
      line.title = `${formatCount(calls)} call${calls === 1 ? "" : "s"} from this line`;
    }
    listing.append(line);
  });
  const warning = "The file has changed since the run, so these may be other lines.";
  return func.stale ? [make("p", {}, warning), listing] : [listing];
}

export class Details {
  /**
   * @param {HTMLElement} section
   * @param {Trace} trace
   * @param {Map<number, Func>} functions
   * @param {(id: number) => void} choose
   * @param {() => void} showSlowest
   */
  constructor(section, trace, functions, choose, showSlowest) {
    this.section = section;
    this.trace = trace;
    /** @type {2 | 3} Which of an arc's figures they are sorted by. */
    this.order = trace.hasTimes ? 3 : 2;
    this.functions = functions;
    this.choose = choose;
    this.showSlowest = showSlowest;
  }

  /**
   * @param {Func} func
   * @param {Arc} arc
   * @param {number | null} id Of its other end.
   */
  makeRow(func, [, callee, calls, total], id) {
    const other = id === null ? undefined : this.functions.get(id);
    const follow = () => this.choose(other?.id ?? func.id);
    const name = other
      ? make("button", { onclick: follow, title: other.name }, other.brief)
      : "(no caller)";
    const isCounted = this.functions.get(callee)?.values[0] !== null;
    const isTimed = this.functions.get(callee)?.values[1] !== null;
    const cells = [
      make("td", { className: "name" }, name),
      make("td", {}, isCounted ? formatCount(calls) : "n/a"),
      isTimed
        ? make("td", { title: `${formatCount(total)} ns` }, formatTime(total))
        : make("td", {}, "n/a"),
      make("td", {}, isTimed ? formatShare(total, func.values[1] ?? 0) : "n/a"),
    ];
    return make("tr", {}, ...cells.slice(0, this.trace.hasTimes ? Infinity : 2));
  }

  /**
   * @param {Func} func
   * @param {"Callers" | "Callees"} title
   */
  makeArcs(func, title) {
    const [near, far] = /** @type {(0 | 1)[]} */ (title === "Callers" ? [1, 0] : [0, 1]);
    const arcs = this.trace.arcs
      .filter((arc) => arc[near] === func.id)
      .sort((a, b) => b[this.order] - a[this.order] || b[2] - a[2]);
    const body = make("tbody", { id: title.toLowerCase() });
    /** @param {number} count */
    const fill = (count) => {
      body.replaceChildren(...arcs.slice(0, count).map((arc) => this.makeRow(func, arc, arc[far])));
      if (count >= arcs.length) return;
      const onclick = () => {
        fill(Infinity);
        (body.rows[count].querySelector("button") ?? this.section).focus();
      };
      const more = make("button", { onclick }, `${arcs.length - count} more`);
      body.append(make("tr", {}, make("td", { className: "name" }, more)));
    };
    fill(ARCS_AT_ONCE);
    const headings = [
      make("th", { className: "name" }, title),
      this.makeSorter(func, `${body.id}-by-calls`, "Calls", 2),
      this.makeSorter(func, `${body.id}-by-total`, "Total", 3),
      make("th", { title: "Of the chosen function's total time" }, "Share"),
    ].slice(0, this.trace.hasTimes ? Infinity : 2);
    const table = make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body);
    const overlap = arcs.reduce((sum, arc) => sum + arc[3], 0) > (func.values[1] ?? Infinity);
    const note = "Under recursion one call lies inside another, so these add up to over 100%.";
    return arcs.length ? [table, ...(overlap ? [make("p", {}, note)] : [])] : [];
  }

  /**
   * @param {Func} func
   * @param {string} id
   * @param {string} title
   * @param {2 | 3} order
   */
  makeSorter(func, id, title, order) {
    const onclick = () => {
      this.order = order;
      this.show(func);
      document.getElementById(id)?.focus();
    };
    const ariaSort = order === this.order ? "descending" : null;
    return make("th", { ariaSort }, make("button", { id, onclick }, title));
  }

  /** @param {Func} func */
  show(func) {
    const place = func.file ? `${func.module}, ${func.file}:${func.line}` : func.module;
    const remark =
      (func.tracer ?? 0) > (func.values[2] ?? 0) / 2
        ? "Most of its self time is the tracer's. "
        : "";
    const slowest = make(
      "button",
      { onclick: this.showSlowest, hidden: !this.trace.hasTimeline || func.values[1] === null },
      "Slowest call",
    );
    if (this.section.contains(document.activeElement)) this.section.focus();
    this.section.replaceChildren(
      make("h2", {}, func.brief),
      make("p", {}, `${place}. ${remark}`, slowest),
      ...this.makeArcs(func, "Callers"),
      ...this.makeArcs(func, "Callees"),
      ...(func.brief === func.name ? [] : [make("p", {}, func.name)]),
      ...makeSource(func, this.trace),
    );
    this.section.scrollTop = 0;
  }
}
