// Links the page's views: they share one chosen function, one search and the URL.
import { followAddress } from "./address.js";
import { NOT_AVAILABLE } from "./columns.js";
import { find, formatCount, formatTime, make, onKey } from "./common.js";
import { Details } from "./details.js";
import { Flame } from "./flame.js";
import { Search } from "./search.js";
import { enableSplitter } from "./splitter.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { Tip } from "./tip.js";
import { makeWaits } from "./waits.js";

/** @import { Trace } from "./types.js" */

/** @param {string} id */
const part = (id) => find(`#${id}`, HTMLElement);

/** @type {Trace} */
const trace = JSON.parse(part("data").textContent ?? "");
for (const func of trace.functions) {
  func.name ??= func.brief;
  func.frame ??= func.id;
}
const functions = new Map(trace.functions.map((func) => [func.id, func]));

/** Each picture's key, and how to read it. */
const PICTURES = {
  flame: { key: "f", hint: trace.legend },
  timeline: {
    key: "t",
    hint: trace.hasTimeline
      ? "Drag to zoom in, and Escape to zoom out. Shift+drag or arrows move. Double-click fits a " +
        "call. n and p step through the chosen function's calls. Hatching is the tracer's pauses."
      : "",
  },
  waits: {
    key: "b",
    hint: "What was waited for, by which function, and which one ended the wait.",
  },
};
let picture = "flame";

const tip = new Tip();
const search = new Search(applySearch);
part("flame").append(find("#drawing", HTMLTemplateElement).content);
const flame = new Flame(find(".frames", SVGGElement), tip, (frame) =>
  choose(trace.functions.find((func) => func.frame === frame.id)?.id),
);
const timeline = new Timeline(part("timeline"), trace, functions, tip, choose);
const table = new FunctionTable(part("functions"), trace, chooseAndReveal);
const details = new Details(part("details"), trace, functions, chooseAndReveal, () => {
  goToPicture("timeline");
  timeline.goToSlowest();
});

/** @param {number | undefined} id */
function choose(id) {
  const func = functions.get(id ?? -1);
  if (!func) return;
  table.mark(func.id);
  details.show(func);
  flame.mark(func.frame);
  timeline.chosen = func.id;
  timeline.draw();
}

/** @param {number | undefined} id */
function chooseAndReveal(id) {
  choose(id);
  if (picture === "flame") flame.reveal(functions.get(id ?? -1)?.frame ?? -1);
  if (picture === "timeline") timeline.reveal();
}

function applySearch() {
  const matches = search.matcher();
  const isNone = typeof matches === "string";
  part("matched").textContent = flame.search(matches);
  table.filter(isNone ? () => true : matches);
  timeline.matched = new Set(isNone ? [] : table.listed.map((func) => func.id));
  timeline.draw();
}

function redraw() {
  flame.layOut();
  timeline.draw();
}

function focusPicture() {
  (picture === "flame" ? flame.group : part(picture)).focus({ preventScroll: true });
}

/** @param {string} shown */
function showPicture(shown) {
  const hadFocus = part(picture).contains(document.activeElement);
  picture = shown;
  for (const [name, { hint }] of Object.entries(PICTURES)) {
    part(name).hidden = name !== shown;
    part(`show-${name}`).ariaPressed = String(name === shown);
    if (name === shown) part("hint").textContent = part("hint").title = hint;
  }
  part("span").hidden = shown !== "timeline" || !trace.hasTimeline;
  part("reset").hidden = shown !== "flame" && part("span").hidden;
  tip.hide();
  redraw();
  if (hadFocus) focusPicture();
}

/** @param {string} name */
function goToPicture(name) {
  if (part(`show-${name}`).hidden) return;
  showPicture(name);
  focusPicture();
}

/** The other theme is the one whose rules are for the other preference. */
function switchTheme() {
  const root = document.documentElement;
  const wasDark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = wasDark ? "light" : "dark";
  const rules = [...document.styleSheets[0].cssRules];
  const darkRules = rules.find((rule) => rule instanceof CSSMediaRule);
  if (darkRules) darkRules.media.mediaText = wasDark ? "not all" : "all";
  redraw();
}

function explainNoTimeline() {
  if (trace.traceCount > 1)
    return "Several traces are added up here, and have no common timeline. Give html one of them.";
  return (
    `There is no timeline, as this recording keeps no single calls (${trace.kind.toLowerCase()}). ` +
    "For one, record plainly; or for less overhead, with --adaptive, --clock=coarse or --ring."
  );
}

function describeRecording() {
  part("command").textContent = part("command").title = trace.command;
  part("kind").textContent = trace.kind;
  const facts = [
    trace.traceCount > 1 && `${formatCount(trace.traceCount)} traces`,
    trace.hasCounts && `${formatCount(trace.calls)} calls`,
    `${formatCount(functions.size)} functions`,
    trace.hasTimes && `${formatTime(trace.total)} in all threads`,
    trace.oldPath !== undefined && `compared with ${trace.oldPath}`,
  ];
  part("summary").textContent = part("summary").title = facts.filter(Boolean).join(", ");
  if (!trace.hasTimeline) part("timeline").prepend(make("p", {}, explainNoTimeline()));
  part("lanes").hidden = !trace.hasTimeline;
  const lacksFigures = table.columns.some(
    ({ value }) => value && trace.functions.some((func) => (value(func) ?? null) === null),
  );
  const notes = lacksFigures ? [...trace.notes, NOT_AVAILABLE] : trace.notes;
  part("notes").append(...notes.map((note) => make("div", {}, note)));
}

function readState() {
  return {
    view: picture === "flame" ? "" : picture,
    function: functions.get(table.chosen)?.brief ?? "",
    ...search.state(),
    ...table.state(),
    ...flame.state(),
    ...timeline.state(),
  };
}

/** @param {URLSearchParams} state */
function showState(state) {
  const view = state.get("view") ?? "";
  showPicture(Object.hasOwn(PICTURES, view) ? view : "flame");
  for (const it of [table, search, flame, timeline]) it.restore(state);
  const named = trace.functions.find((func) => func.brief === state.get("function"));
  choose((named ?? table.listed[0])?.id);
}

part("theme").before(...search.elements);
document.body.append(tip.element);
part("waits").append(...makeWaits(trace, choose));
part("show-waits").hidden = !trace.waits.length;
describeRecording();

search.box.onkeydown = (event) => {
  const toTable = () => {
    chooseAndReveal(table.listed[0]?.id);
    if (table.listed.length) table.focus();
  };
  onKey(event, { Enter: toTable, ArrowDown: toTable });
};
addEventListener("keydown", (event) => {
  if (event.target === search.box) return;
  onKey(event, { "/": () => search.box.focus() });
  for (const [name, { key }] of Object.entries(PICTURES))
    onKey(event, { [key]: () => goToPicture(name) });
});
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
for (const name of Object.keys(PICTURES)) part(`show-${name}`).onclick = () => goToPicture(name);
for (const id of ["upper", "left"]) enableSplitter(part(id), find("main", HTMLElement), redraw);
part("reset").onclick = () => (picture === "flame" ? flame.zoom() : timeline.show());
part("theme").onclick = switchTheme;
followAddress(readState, showState);
