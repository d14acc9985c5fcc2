// The chosen function: its callers, its callees and its source.
import { formatCount, formatShare, formatTime, make } from "./common.js";

/** @import { Arc, CallingLine, Func, Trace } from "./types.js" */

const ARCS_AT_ONCE = 8;

/**
 * @param {Func} func
 * @param {CallingLine[]} callingLines
 */
function makeSource(func, callingLines) {
  if (!func.source) {
    const reason = func.file ? `${func.file} is not in this page` : "build with -g to have it";
    return [make("p", {}, `No source: ${reason}.`)];
  }
  const calling = new Map(
    callingLines.filter((it) => it[0] === func.file).map((it) => [it[1], it]),
  );
  const listing = make("pre", { className: calling.size ? "timed" : "" });
  func.source.forEach((text, i) => {
    const line = make("span", {}, `${text}\n`);
    line.dataset.line = String(func.line + i);
    const [, , calls, total] = calling.get(func.line + i) ?? [];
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
    this.arcs = trace.arcs.sort((a, b) => b[3] - a[3] || b[2] - a[2]);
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
    const follow = () => {
      this.choose(other?.id ?? func.id);
      this.section.focus();
    };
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
    const arcs = this.arcs.filter((arc) => arc[near] === func.id);
    const body = make("tbody", { id: title.toLowerCase() });
    /** @param {number} count */
    const fill = (count) => {
      body.replaceChildren(...arcs.slice(0, count).map((arc) => this.makeRow(func, arc, arc[far])));
      if (count >= arcs.length) return;
      const more = make("button", { onclick: () => fill(Infinity) }, `${arcs.length - count} more`);
      body.append(make("tr", {}, make("td", { className: "name" }, more)));
    };
    fill(ARCS_AT_ONCE);
    const titles = this.trace.hasTimes ? ["Calls", "Total", "Share"] : ["Calls"];
    const headings = titles.map((text) => make("th", {}, text));
    const head = make("tr", {}, make("th", { className: "name" }, title), ...headings);
    return arcs.length ? [make("table", {}, make("thead", {}, head), body)] : [];
  }

  /** @param {Func} func */
  show(func) {
    const place = func.file ? `${func.module}, ${func.file}:${func.line}` : func.module;
    const remark =
      func.tracer > (func.values[2] ?? 0) / 2 ? "Most of its self time is the tracer's. " : "";
    const slowest = make(
      "button",
      { onclick: this.showSlowest, hidden: !this.trace.hasTimeline || func.values[1] === null },
      "Slowest call",
    );
    this.section.replaceChildren(
      make("h2", {}, func.brief),
      make("p", {}, `${place}. ${remark}`, slowest),
      ...this.makeArcs(func, "Callers"),
      ...this.makeArcs(func, "Callees"),
      ...(func.brief === func.name ? [] : [make("p", {}, func.name)]),
      ...makeSource(func, this.trace.callingLines),
    );
    this.section.scrollTop = 0;
  }
}
