// The table of waits, as 'ftrace-c waits' has it.
import { formatCount, formatTime, make } from "./common.js";

/** @import { Trace } from "./types.js" */

/**
 * @param {Trace} trace
 * @param {(id: number) => void} choose
 */
export function makeWaits(trace, choose) {
  const ids = new Map(trace.functions.map((func) => [func.brief, func.id]));
  /** @type {(name: string, remark?: string) => HTMLElement} */
  const functionCell = (name, remark = "") => {
    const id = ids.get(name);
    const text = id === undefined ? name : make("button", { onclick: () => choose(id) }, name);
    return make("td", { className: "name", title: name }, text, remark);
  };
  const rows = trace.waits.map((wait) =>
    make(
      "tr",
      { className: wait.mayBeIdle ? "idle" : "" },
      make("td", {}, formatTime(wait.total)),
      make("td", {}, formatCount(wait.count)),
      make("td", {}, formatTime(wait.longest)),
      make("td", {}, wait.held ? formatTime(wait.held) : ""),
      make("td", { className: "word" }, wait.kind + (wait.mayBeIdle ? ", may be idle" : "")),
      make("td", { className: "name", title: wait.object }, wait.object),
      functionCell(wait.waiter),
      functionCell(wait.waker, wait.inferred ? " (inferred)" : ""),
    ),
  );
  const headings = [
    ...["Waited", "Waits", "Longest", "Held"].map((title) => make("th", {}, title)),
    ...["Kind", "Object", "Waiter", "Waker"].map((title) =>
      make("th", { className: "word" }, title),
    ),
  ];
  const head = make("thead", {}, make("tr", {}, ...headings));
  const left = trace.waitCount - rows.length;
  const rest = left ? `'ftrace-c waits' has ${formatCount(left)} more rows.` : "";
  return [make("table", {}, head, make("tbody", {}, ...rows)), make("p", {}, rest)];
}
